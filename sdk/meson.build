sdk = declare_dependency(include_directories: include_directories('include'))

install_subdir('include/mulligan', install_dir: get_option('includedir'))

import('pkgconfig').generate(
  name: 'mulligan-sdk',
  description: 'Headers for mulligan policy plugins',
  install_dir: get_option('datadir') / 'pkgconfig',
  variables: {'plugindir': '${prefix}' / plugin_dir})
