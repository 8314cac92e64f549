/* Reads every field of ABI 1.0, through the 1.0 header, and recites them. */
#include <mulligan/policy.h>

#include <inttypes.h>

static char greeting[64];

static int open_frozen(const struct mulligan_setup *setup, void **state)
{
    if (setup->option_count != 1)
        return setup->reject(setup, MULLIGAN_UNSET, "it needs a word");
    snprintf(greeting, sizeof greeting, "%s %s=%s %c", setup->name, setup->key(setup, 0),
             setup->value(setup, 0), *setup->directory);
    setup->log("opened");
    *state = greeting;
    return 0;
}

static int evaluate(void *state, const struct mulligan_failure *failure,
                    struct mulligan_decision *decision)
{
    const struct mulligan_history *history = failure->history;
    const struct mulligan_attempt *first = history->own_at(history, 0);

    if (!first)
        return 0;
    decision->action = MULLIGAN_RETRY;
    decision->delay_ms = 11;
    decision->memory_mb = failure->memory_mb + 1;
    decision->timeout_ms = failure->timeout_ms + 1;
    snprintf(decision->reason, sizeof decision->reason,
             "%s|%d %s %s %d %d %s %s %.3s %s %d/%d %" PRId64 " %" PRId64 " %d|%" PRIu64
             " %d %s %s %s %d %d %d %d %d",
             (const char *)state, failure->kind, failure->module, failure->command,
             failure->exit_code, failure->signal, failure->error_type, failure->error_message,
             failure->stderr_tail, failure->stdout_tail, failure->attempt, failure->max_attempts,
             failure->duration_ms, failure->peak_memory_mb, failure->seed && failure->ended_ms > 0,
             history->count, first->kind, first->module, first->error_type, first->error_message,
             first->attempt, first->exit_code, first->signal, first->action, first->retried);
    return 0;
}

MULLIGAN_POLICY(.name = "frozen", .version = "1.0", .options = "word", .open = open_frozen,
                .evaluate = evaluate);
