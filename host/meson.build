xxhash = dependency('libxxhash')
seccomp = dependency('libseccomp', required: get_option('strict'))
libdl = dependency('dl')

relative = [python, '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))']
bin_dir = get_option('prefix') / get_option('bindir')
configure_file(input: 'build.h.in', output: 'build.h', configuration: {
  'VERSION': meson.project_version(),
  'BIN_TO_PRIVATE': run_command(relative, get_option('prefix') / private_dir, bin_dir,
                                check: true).stdout().strip(),
  'BIN_TO_DATA': run_command(relative, get_option('prefix') / data_dir, bin_dir,
                             check: true).stdout().strip(),
  'HAVE_STRICT': seccomp.found().to_int(),
  'HAVE_XXH_DISPATCH': (cc.has_header('xxh_x86dispatch.h') and
                        cc.has_function('XXH3_128bits_update_dispatch', dependencies: xxhash)).to_int(),
})

# In the order of their layers: a folder includes only those above it.
host_sources = files(
  'util/alloc.c', 'util/arena.c', 'util/buf.c', 'util/errors.c', 'util/file.c', 'util/heap.c',
  'util/install.c', 'util/table.c', 'util/text.c',
  'model/attempt.c', 'model/failure.c', 'model/history.c', 'model/location.c', 'model/verdict.c',
  'proc/brood.c', 'proc/loop.c', 'proc/machine.c', 'proc/process.c', 'proc/spawn.c',
  'proc/task.c',
  'config/chain_file.c', 'config/ini.c', 'config/keys.c', 'config/lines.c', 'config/plan_file.c',
  'failure/error.c', 'failure/mask.c', 'failure/record.c', 'failure/shapes.c',
  'plugin/image.c', 'plugin/instance.c', 'plugin/policy.c', 'plugin/probe.c', 'plugin/samples.c',
  'plugin/sandbox.c', 'plugin/wire.c', 'plugin/worker.c',
  'runner/attached.c', 'runner/environment.c', 'runner/feed.c', 'runner/local.c',
  'runner/relay.c', 'runner/runner.c', 'runner/shell.c', 'runner/slurm.c',
  'runner/slurm_client.c', 'runner/slurm_end.c', 'runner/slurm_files.c', 'runner/slurm_queue.c',
  'runner/slurm_settle.c', 'runner/wiring.c',
  'outputs/aside.c', 'outputs/memo.c', 'outputs/survey.c',
  'ledger/attempts.c', 'ledger/db.c', 'ledger/ledger.c', 'ledger/runs.c', 'ledger/schema.c',
  'ledger/standing.c',
  'plan/expand.c', 'plan/foreach.c', 'plan/link.c', 'plan/order.c', 'plan/places.c',
  'plan/plan.c',
  'chain/chain.c', 'chain/question.c',
  'schedule/admission.c', 'schedule/retry.c', 'schedule/schedule.c',
  'report/console.c', 'report/dot.c', 'report/html.c', 'report/json.c', 'report/junit.c',
  'report/overview.c', 'report/progress.c', 'report/story.c', 'report/summary.c',
  'report/wording.c',
  'run/attempt.c', 'run/audit.c', 'run/judge.c', 'run/preview.c', 'run/project.c',
  'run/recover.c', 'run/replay.c', 'run/reuse.c', 'run/run.c', 'run/script.c', 'run/state.c',
)

host_needs = [sdk, xxhash, seccomp, libdl, jansson, dependency('inih'), dependency('sqlite3'),
              dependency('libmd'), dependency('threads')]
host = declare_dependency(
  link_with: static_library('host', host_sources, dependencies: host_needs),
  include_directories: '.',
  dependencies: host_needs)

cli_sources = files(
  'cli/check.c', 'cli/command.c', 'cli/decide.c', 'cli/exec.c', 'cli/explain.c', 'cli/gc.c',
  'cli/ledger.c', 'cli/logs.c', 'cli/main.c', 'cli/plugin_check.c', 'cli/plugin_info.c',
  'cli/plugin_new.c', 'cli/records.c', 'cli/replay.c', 'cli/report.c', 'cli/run.c',
  'cli/status.c',
)
worker_sources = files('plugin/worker_main.c')
private_files = files('report/report.html', 'runner/slurm_job.sh')
