project('mulligan', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=c11', 'warning_level=2', 'optimization=2', 'debug=false'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-fstack-protector-strong',
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat-security', '-Wvla',
  '-Wno-missing-field-initializers',
  language: 'c')

jansson = dependency('jansson')
pcre2 = dependency('libpcre2-8')
curl = dependency('libcurl', required: get_option('model'))

# Relative to the prefix. The program finds these from its own place, so an install can be moved.
private_dir = get_option('libdir') / 'mulligan'
plugin_dir = private_dir / 'plugins'
data_dir = get_option('datadir') / 'mulligan'

subdir('sdk')
subdir('plugins')
