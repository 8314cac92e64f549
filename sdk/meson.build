sdk = declare_dependency(include_directories: include_directories('include'))

install_headers('include/mulligan/policy.h', 'include/mulligan/options.h', subdir: 'mulligan')

import('pkgconfig').generate(
  name: 'mulligan-sdk',
  description: 'Headers for mulligan policy plugins',
  install_dir: get_option('datadir') / 'pkgconfig',
  variables: {'plugindir': '${prefix}' / plugin_dir})
