host_sources += files(
  'admission.c',
  'pace.c',
  'parking.c',
  'priority.c',
  'readiness.c',
  'retry.c',
  'rounds.c',
  'schedule.c',
  'server.c',
  'state.c',
  'waiter.c',
)
