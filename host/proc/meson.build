host_sources += files(
  'cgroup.c',
  'install.c',
  'loop.c',
  'loop_signals.c',
  'machine.c',
  'oom.c',
  'process.c',
  'process_tree.c',
  'procfs.c',
  'spawn.c',
  'tag.c',
  'task.c',
)
