/* The retry rule: whether a verdict earns a module another attempt, and after how long. */
#ifndef SCHEDULE_RETRY_H
#define SCHEDULE_RETRY_H

#include "config/chain_file.h"
#include "config/plan_file.h"
#include "types/verdict.h"

/* All that the rule reads. Nothing in it is owned. */
struct retry_case {
    const struct module_spec *module;
    const struct retry_settings *chain;
    const struct mulligan_failure *failure;
    const struct verdict *verdict;
    struct wait wait;          /* all zeros if the module waits for no server */
    int undecided_before;      /* the module's earlier failures that no policy decided */
    bool inputs_lost;          /* files of its inputs disappeared during the attempt */
    int64_t memory_ceiling_mb; /* the most that its runner can grant */
};

struct retry_decision retry_rule(const struct retry_case *given);

/* The most executions that a module gets, if so many of them have met a server in trouble. */
int retry_limit(const struct module_spec *module, const struct retry_settings *chain,
                int uncounted);

/* How long the module waits for a server, or 0 if it waits for none. */
int64_t retry_patience(const struct module_spec *module, const struct retry_settings *chain);

/* The time to leave before the deadline for a last attempt, after one that took so long. */
int64_t retry_last_attempt_ms(int64_t duration_ms);

/* The module's own deadline, else its chain's, else MULLIGAN_UNSET. */
int64_t retry_deadline(const struct module_spec *module, const struct retry_settings *chain);

/*
 * The time that an attempt has: its timeout, or what is left of the deadline if that is less.
 * Either may be MULLIGAN_UNSET, and so is the result if both are. Otherwise it is at least 1.
 */
int64_t retry_time_limit(int64_t timeout_ms, int64_t deadline_ms, int64_t spent_ms);

#endif
