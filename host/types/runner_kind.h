/* The runners that a plan can name. A new one is a row here, and a file that defines its type. */
#ifndef TYPES_RUNNER_KIND_H
#define TYPES_RUNNER_KIND_H

/* A row has the runner's constant, its name in a plan, and its struct runner_type. */
#define RUNNERS(ROW)                         \
    ROW(RUNNER_LOCAL, "local", local_runner) \
    ROW(RUNNER_SLURM, "slurm", slurm_runner)

#define RUNNER_CONSTANT(constant, name, type) constant,
enum runner_kind { RUNNERS(RUNNER_CONSTANT) RUNNER_KINDS };

extern const char *const runner_names[];

#endif
