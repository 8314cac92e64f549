host_sources += files(
  'attempt.c',
)
