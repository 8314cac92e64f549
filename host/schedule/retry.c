/* The retry rule. It makes no system call, so that a replay comes to the same decision. */
#include "schedule/retry.h"

#include "util/hash.h"

#define TIMEOUT_MAX_MS (366 * 86400000LL)
/* Far above any max_delay, and far below what overflows. */
#define GROWTH_MAX 1e17
#define LAST_ATTEMPT_MIN_MS 1000

int retry_limit(const struct module_spec *module, const struct retry_settings *chain, int uncounted)
{
    if (module->max_attempts != MULLIGAN_UNSET)
        return (int)module->max_attempts;
    if (module->retries != MULLIGAN_UNSET)
        return (int)module->retries + 1;
    return (int)MIN(chain->max_attempts + uncounted, INT32_MAX);
}

int64_t retry_patience(const struct module_spec *module, const struct retry_settings *chain)
{
    if (module->retry_delay_ms != MULLIGAN_UNSET)
        return 0;
    return module->patience_ms != MULLIGAN_UNSET ? module->patience_ms : chain->patience_ms;
}

int64_t retry_last_attempt_ms(int64_t duration_ms)
{
    return MAX(2 * duration_ms, LAST_ATTEMPT_MIN_MS);
}

int64_t retry_deadline(const struct module_spec *module, const struct retry_settings *chain)
{
    return module->deadline_ms != MULLIGAN_UNSET ? module->deadline_ms : chain->deadline_ms;
}

int64_t retry_time_limit(int64_t timeout_ms, int64_t deadline_ms, int64_t spent_ms)
{
    int64_t left_ms = MAX(deadline_ms - spent_ms, 1);

    if (deadline_ms == MULLIGAN_UNSET)
        return timeout_ms;
    return timeout_ms == MULLIGAN_UNSET ? left_ms : MIN(timeout_ms, left_ms);
}

static bool has_own_limit(const struct module_spec *module)
{
    return module->max_attempts != MULLIGAN_UNSET || module->retries != MULLIGAN_UNSET;
}

/* Such a module must not spend its attempts on probes. */
static bool has_own_or_policy_limit(const struct retry_case *given)
{
    return has_own_limit(given->module) || given->verdict->decision.max_attempts != MULLIGAN_UNSET;
}

static enum retry_outcome choose_outcome(const struct retry_case *given)
{
    const struct decision *decision = &given->verdict->decision;
    bool undecided = decision->outcome == OUTCOME_DEFAULT;
    int attempt = given->failure->attempt;

    if (given->inputs_lost)
        return RETRY_INPUTS_LOST;
    if (decision->outcome == OUTCOME_FAIL)
        return RETRY_REFUSED;
    if (undecided && given->module->retries <= 0)
        return RETRY_UNDECIDED;
    if (undecided && given->undecided_before >= given->module->retries)
        return RETRY_EXHAUSTED;
    if (decision->max_attempts != MULLIGAN_UNSET && attempt >= decision->max_attempts)
        return RETRY_EXHAUSTED;
    if (given->wait.kind == WAIT_OVER && !has_own_limit(given->module))
        return RETRY_OUT_OF_PATIENCE;
    if (attempt >= retry_limit(given->module, given->chain, given->wait.uncounted))
        return RETRY_EXHAUSTED;
    return RETRY_GRANTED;
}

/* The chain's delay after an attempt, before jitter and max_delay. */
static int64_t backoff(const struct retry_settings *chain, int attempt)
{
    size_t count = chain->backoff_ms.count;
    double delay, factor = chain->backoff_factor;

    if (!count)
        return 0;
    delay = (double)chain->backoff_ms.items[MIN((size_t)attempt, count) - 1];
    for (int power = attempt - 1; power; power /= 2) {
        if (power % 2)
            delay = MIN(delay * factor, GROWTH_MAX);
        factor = MIN(factor * factor, GROWTH_MAX);
    }
    return (int64_t)(delay + 0.5);
}

/* The range ends at the cap. Cutting the result there would put many retries at one moment. */
static int64_t add_jitter(double jitter, int64_t delay_ms, int64_t cap_ms, uint64_t seed)
{
    double share = (double)(hash_number(seed, 0) >> 11) / (double)(1ULL << 53);
    double least = (double)delay_ms * (1 - jitter);
    double most = MIN((double)delay_ms * (1 + jitter), (double)cap_ms);

    return (int64_t)(least + (most - least) * share + 0.5);
}

static int64_t time_left_ms(const struct retry_case *given)
{
    int64_t deadline_ms = retry_deadline(given->module, given->chain);

    return deadline_ms == MULLIGAN_UNSET ? INT64_MAX : deadline_ms - given->failure->spent_ms;
}

/* How long a wait may be and leave time for a last attempt. */
static int64_t room_ms(const struct retry_case *given)
{
    return time_left_ms(given) - retry_last_attempt_ms(given->failure->duration_ms);
}

static int backoff_step(const struct retry_case *given)
{
    if (given->wait.backoff_step)
        return given->wait.backoff_step;
    if (has_own_or_policy_limit(given))
        return given->failure->attempt;
    return MAX(given->failure->attempt - given->wait.uncounted, 1);
}

static void choose_backoff(const struct retry_case *given, struct retry_decision *retry)
{
    const struct retry_settings *chain = given->chain;
    int64_t delay_ms = backoff(chain, backoff_step(given)), cap_ms = chain->max_delay_ms;

    if (chain->max_backoff_ms != MULLIGAN_UNSET && chain->max_backoff_ms <= cap_ms)
        cap_ms = chain->max_backoff_ms;
    else
        retry->capped = delay_ms > cap_ms;
    retry->delay_ms =
        add_jitter(chain->jitter, MIN(delay_ms, cap_ms), cap_ms, given->failure->seed);
    if (room_ms(given) > 0)
        retry->delay_ms = MIN(retry->delay_ms, room_ms(given));
}

/* Returns what becomes of the retry. */
static enum retry_outcome choose_delay(const struct retry_case *given, struct retry_decision *retry)
{
    const struct decision *decision = &given->verdict->decision;
    int64_t asked_ms = given->failure->retry_after_ms;
    int64_t wish_ms =
        decision->delay_ms != MULLIGAN_UNSET ? decision->delay_ms : given->module->retry_delay_ms;
    bool waits_for_server = given->wait.kind == WAIT_SERVER || given->wait.kind == WAIT_OVER;

    if (asked_ms > given->chain->max_delay_ms)
        return RETRY_WAIT_TOO_LONG;
    if (asked_ms > 0)
        wish_ms = MAX(wish_ms, asked_ms);
    if (wish_ms != MULLIGAN_UNSET) {
        retry->capped = wish_ms > given->chain->max_delay_ms;
        retry->delay_ms = MIN(wish_ms, given->chain->max_delay_ms);
    } else if (waits_for_server && !has_own_or_policy_limit(given)) {
        if (room_ms(given) <= 0)
            return RETRY_PAST_DEADLINE;
        retry->delay_ms = 0;
    } else {
        choose_backoff(given, retry);
        retry->ends_with_outage = waits_for_server;
    }
    return retry->delay_ms < time_left_ms(given) ? RETRY_GRANTED : RETRY_PAST_DEADLINE;
}

static int64_t grant(int64_t wish, int64_t ceiling)
{
    return wish > 0 ? MIN(wish, ceiling) : MULLIGAN_UNSET;
}

struct retry_decision retry_rule(const struct retry_case *given)
{
    /* New limits are granted after a last attempt too: a resumed run starts from them. */
    struct retry_decision retry = {
        .wait = given->wait,
        .outcome = choose_outcome(given),
        .memory_mb = grant(given->verdict->decision.memory_mb, given->memory_ceiling_mb),
        .timeout_ms = grant(given->verdict->decision.timeout_ms, TIMEOUT_MAX_MS),
    };

    if (has_own_limit(given->module))
        retry.wait.uncounted = 0;
    if (retry.outcome == RETRY_OUT_OF_PATIENCE && room_ms(given) <= 0)
        retry.outcome = RETRY_PAST_DEADLINE;
    if (retry.outcome == RETRY_GRANTED)
        retry.outcome = choose_delay(given, &retry);
    if (retry.outcome != RETRY_GRANTED) {
        retry.delay_ms = MULLIGAN_UNSET;
        retry.capped = false;
    }
    return retry;
}
