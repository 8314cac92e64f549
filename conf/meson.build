configure_file(input: 'default.ini', output: 'default.ini', copy: true,
  install_dir: data_dir / 'chains')
