host_sources += files(
  'plan_lock.c',
  'project.c',
  'request.c',
  'runners.c',
  'state.c',
  'state_folder.c',
)
