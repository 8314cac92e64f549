/* From what a runner saw to what policies, the ledger and people are given. */
#ifndef FAILURE_RECORD_H
#define FAILURE_RECORD_H

#include "failure/tail.h"
#include "types/attempt.h"

/*
 * facts has the module, the command as written, the attempt, its limits, seed, times and folder.
 * Any error_type, error_types, error_message, http_status or retry_after_ms in it wins over what
 * the tails say. Its server, if any, is the one that the command names. hints, which may be NULL,
 * lists other texts that may hold secrets, such as the validator. The result is clean and masked,
 * and free() ends it.
 */
struct mulligan_failure *failure_create(const struct mulligan_failure *facts,
                                        const struct ending *ending, const char *const *hints);

/*
 * A copy of a stored failure with the rest of its reading: the clues, and whichever of signature,
 * error_types, http_status and retry_after_ms it lacks. free() ends it. It has no history.
 */
struct mulligan_failure *failure_reread(const struct mulligan_failure *stored);

#endif
