/* How long a server has asked to be left alone. */
#ifndef FAILURE_WAITS_H
#define FAILURE_WAITS_H

#include <mulligan/policy.h>

/* In milliseconds, from its tails and its message; 0 if it has asked for none. */
int64_t waits_asked(const struct mulligan_failure *failure);

#endif
