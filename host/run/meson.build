host_sources += files(
  'attempts.c',
  'checker.c',
  'context.c',
  'graph_record.c',
  'job_values.c',
  'judge.c',
  'preview.c',
  'recover.c',
  'run.c',
  'servers.c',
  'side_jobs.c',
  'steps.c',
)
