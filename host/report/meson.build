host_sources += files(
  'aside_summary.c',
  'console.c',
  'counts.c',
  'dot.c',
  'groups.c',
  'html.c',
  'json.c',
  'junit.c',
  'outage_summary.c',
  'overview.c',
  'story.c',
  'summary.c',
  'tracked.c',
  'wording.c',
)
private_files += files('report.html', 'report_commands.js', 'report_run.js')
