/* A mulligan policy. <mulligan/policy.h> describes every field. */
#include <mulligan/options.h>
#include <mulligan/policy.h>

#include <stdlib.h>

struct settings {
    int64_t delay_ms;
};

/* The host has already refused any key that is not declared below. */
static int open_policy(const struct mulligan_setup *setup, void **state)
{
    struct settings settings = {.delay_ms = MULLIGAN_UNSET};

    for (uint32_t i = 0; i < setup->option_count; i++)
        if (mulligan_same_word(setup->key(setup, i), "delay") &&
            mulligan_parse_duration(setup->value(setup, i), &settings.delay_ms) != 0)
            return mulligan_reject_value(setup, i, "a duration such as 30s");
    *state = malloc(sizeof settings);
    if (!*state)
        return setup->reject(setup, MULLIGAN_UNSET, "out of memory");
    memcpy(*state, &settings, sizeof settings);
    return 0;
}

/* Leave the decision alone for a failure that you do not know: the next policy is then asked. */
static int evaluate(void *state, const struct mulligan_failure *failure,
                    struct mulligan_decision *decision)
{
    const struct settings *settings = state;

    if (failure->exit_code == 75) {
        decision->action = MULLIGAN_RETRY;
        decision->delay_ms = settings->delay_ms;
        snprintf(decision->reason, sizeof decision->reason, "the service is busy");
    }
    return 0;
}

MULLIGAN_POLICY(.name = "@NAME@", .version = "0.1.0", .summary = "retries exit status 75",
                .options = "delay  how long to wait (the chain's backoff)\n", .open = open_policy,
                .evaluate = evaluate, .close = free);
