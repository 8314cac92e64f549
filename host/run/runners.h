/* The runners that a plan can name. */
#ifndef RUN_RUNNERS_H
#define RUN_RUNNERS_H

#include "runner/runner.h"

/* By enum runner_kind. */
extern const struct runner_type *const runner_types[RUNNER_KINDS];

#endif
