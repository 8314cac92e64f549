project('@NAME@', 'c', version: '0.1.0', default_options: ['c_std=gnu11', 'warning_level=2'])

# If this is not found, add PREFIX/share/pkgconfig to PKG_CONFIG_PATH.
sdk = dependency('mulligan-sdk')

plugin = shared_module('@NAME@', 'policy.c',
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  dependencies: sdk,
  install: true,
  install_dir: sdk.get_variable('plugindir'))

test('@NAME@',
  executable('test-@NAME@', 'test.c', 'policy.c', dependencies: [sdk, dependency('cmocka')]),
  depends: plugin)
