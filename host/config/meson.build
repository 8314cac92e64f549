host_sources += files(
  'chain_file.c',
  'ini.c',
  'key_value.c',
  'keys.c',
  'lines.c',
  'module_section.c',
  'plan_file.c',
  'sheet.c',
  'sheet_layout.c',
  'sheet_rows.c',
  'slurm_section.c',
)
