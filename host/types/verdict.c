/* The names of outcomes, and how decisions are compared and worded. */
#include "types/verdict.h"

const char *const outcome_names[] = {"default", "retry",  "fail",    "error",   "invalid",
                                     "crashed", "exited", "timeout", "skipped", NULL};

const char *const retry_outcome_names[] = {"retry",    "refused",  "undecided",   "exhausted",
                                           "withheld", "deadline", "inputs_lost", "wait_too_long",
                                           "patience", NULL};

const char *const wait_kind_names[] = {"none", "own", "suspect", "server", "over", NULL};

struct decision decision_plain(enum outcome outcome, const char *reason)
{
    return (struct decision){
        .outcome = outcome,
        .delay_ms = MULLIGAN_UNSET,
        .memory_mb = MULLIGAN_UNSET,
        .timeout_ms = MULLIGAN_UNSET,
        .max_attempts = MULLIGAN_UNSET,
        .server = "",
        .reason = reason,
    };
}

bool decision_is_final(const struct decision *decision)
{
    return decision->outcome == OUTCOME_RETRY || decision->outcome == OUTCOME_FAIL;
}

bool decision_has_same_effect(const struct decision *a, const struct decision *b)
{
    return a->outcome == b->outcome && a->delay_ms == b->delay_ms && a->memory_mb == b->memory_mb &&
           a->timeout_ms == b->timeout_ms && a->max_attempts == b->max_attempts;
}

const char *decision_find_mistake(const struct decision *decision)
{
    if (decision->delay_ms < MULLIGAN_UNSET || decision->memory_mb < MULLIGAN_UNSET ||
        decision->timeout_ms < MULLIGAN_UNSET)
        return "its delay_ms, memory_mb or timeout_ms is below -1";
    if (decision->max_attempts < 1 && decision->max_attempts != MULLIGAN_UNSET)
        return "its max_attempts is below 1";
    if (decision->condition < MULLIGAN_SERVER_UNKNOWN || decision->condition > MULLIGAN_SERVER_BUSY)
        return "its condition is neither MULLIGAN_SERVER_DOWN nor MULLIGAN_SERVER_BUSY";
    return NULL;
}

void decision_describe(struct buf *out, const struct decision *decision)
{
    enum outcome outcome = decision->outcome;
    const char *reason = decision->reason;

    switch (outcome) {
    case OUTCOME_DEFAULT:
        buf_puts(out, *reason ? reason : "no decision");
        break;
    case OUTCOME_RETRY:
    case OUTCOME_FAIL:
    case OUTCOME_SKIPPED:
        buf_puts(out, *reason ? reason : outcome_names[outcome]);
        break;
    case OUTCOME_ERROR:
        buf_printf(out, "error: %s", reason);
        break;
    case OUTCOME_INVALID:
        buf_puts(out, "invalid decision");
        break;
    case OUTCOME_CRASHED:
    case OUTCOME_EXITED:
        buf_printf(out, "%s (%s)", outcome_names[outcome], reason);
        break;
    case OUTCOME_TIMEOUT:
        buf_puts(out, "timed out");
        break;
    }
}
