/* The runners that a plan can name. */
#ifndef PROJECT_RUNNERS_H
#define PROJECT_RUNNERS_H

#include "runner/runner.h"

/* By enum runner_kind. */
extern const struct runner_type *const runner_types[RUNNER_KINDS];

#endif
