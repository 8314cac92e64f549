host_sources += files(
  'arguments.c',
  'escapes.c',
  'known.c',
  'mask.c',
  'names.c',
  'pairs.c',
  'search.c',
  'shapes.c',
  'values.c',
  'words.c',
)
