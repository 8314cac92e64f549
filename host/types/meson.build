host_sources += files(
  'attempt.c',
  'failure.c',
  'history.c',
  'location.c',
  'record_state.c',
  'verdict.c',
)
