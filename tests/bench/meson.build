if cmocka.found()
  executable('spawn', 'spawn.c')
endif
