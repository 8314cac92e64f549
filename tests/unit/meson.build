foreach name : ['config', 'failure', 'mentions', 'outages', 'outputs', 'phrases', 'plan', 'retry', 'reuse',
                'schedule', 'sdk', 'secrets', 'sheet', 'title', 'util', 'wire']
  test(name, executable(name, name + '.c', dependencies: [host, cmocka]), timeout: 300)
endforeach

recorded_ledgers = '-DRECORDED_LEDGERS="@0@"'.format(meson.project_source_root() / 'tests/ledgers')
test('ledger', executable('ledger', 'ledger.c', c_args: recorded_ledgers, dependencies: [host, cmocka]))
