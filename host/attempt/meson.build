host_sources += files(
  'attempt.c',
  'waiting.c',
)
