cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('unit')
  subdir('plugins')
endif
subdir('fuzz')
subdir('bench')
