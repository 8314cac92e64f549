/* The host holds failures and decisions in the ABI's own structs. */
#ifndef TYPES_FAILURE_H
#define TYPES_FAILURE_H

#include <mulligan/policy.h>

#define HTTP_REQUEST_TIMEOUT 408
#define HTTP_TOO_MANY_REQUESTS 429
#define HTTP_SERVER_ERROR 500

/* A failure of which nothing is known: empty strings, unset numbers. */
struct mulligan_failure failure_blank(void);

/* A copy with its strings in the same allocation, so that free() ends it. It has no history. */
struct mulligan_failure *failure_copy(const struct mulligan_failure *failure);

/* As a policy receives it. */
void decision_init(struct mulligan_decision *decision);

#endif
