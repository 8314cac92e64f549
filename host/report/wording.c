/* Words endings, errors and verdicts in the same way for every report. */
#include "report/wording.h"

#include "plugin/policy.h"
#include "util/format.h"

#include <mulligan/options.h>

enum style status_style(enum status status)
{
    switch (status) {
    case STATUS_SUCCESS:
        return GOOD;
    case STATUS_FAILED:
        return BAD;
    case STATUS_PENDING:
    case STATUS_SKIPPED:
        return FAINT;
    case STATUS_RUNNING:
        return STRONG;
    default:
        return CAUTION;
    }
}

struct short_text word_ending(const struct mulligan_failure *failure)
{
    if (failure->kind == MULLIGAN_KIND_EXIT)
        return short_printf("exit %d", failure->exit_code);
    if (failure->kind == MULLIGAN_KIND_SIGNAL)
        return format_signal(failure->signal);
    return short_printf("%s", mulligan_kind_name(failure->kind));
}

struct short_text word_status(const struct attempt_record *attempt)
{
    if (attempt->status == STATUS_FAILED && attempt->facts.attempt)
        return short_printf("failed (%s)", word_ending(&attempt->facts).text);
    return short_printf("%s", status_names[attempt->status]);
}

char *word_error(const struct mulligan_failure *failure)
{
    if (!*failure->error_type || strcmp(failure->error_type, failure->error_message) == 0)
        return xstrdup(failure->error_message);
    return xasprintf("%s: %s", failure->error_type, failure->error_message);
}

bool answer_is_fault(const struct answer *answer)
{
    return answer->decision.outcome > OUTCOME_FAIL;
}

static void add_answer(struct buf *text, const struct answer *answer)
{
    buf_printf(text, "%s: ", answer->policy);
    decision_describe(text, &answer->decision);
}

/* What a trail has to say, gathered answer by answer. */
struct gist {
    struct buf decider, faults;
};

static void gist_add(struct gist *gist, const struct answer *answer)
{
    if (answer_is_fault(answer)) {
        buf_puts(&gist->faults, gist->faults.length ? "; " : "");
        add_answer(&gist->faults, answer);
    } else if (decision_is_final(&answer->decision) && !answer->shadow) {
        add_answer(&gist->decider, answer);
    }
}

static char *gist_take(struct gist *gist)
{
    bool decided = gist->decider.length > 0;

    if (!decided)
        buf_puts(&gist->decider, "no policy decided");
    if (gist->faults.length)
        buf_printf(&gist->decider, " (%s%s)", decided ? "after " : "", gist->faults.data);
    buf_finish(&gist->faults);
    return buf_take(&gist->decider);
}

char *word_decider(const struct verdict *verdict)
{
    struct gist gist = {0};

    array_each (answer, &verdict->trail)
        gist_add(&gist, answer);
    return gist_take(&gist);
}

char *word_stored_decider(struct ledger *ledger, const struct attempt_record *attempt)
{
    struct cursor cursor = ledger_trail(ledger, attempt);
    struct gist gist = {0};
    struct answer answer;

    while (ledger_next_answer(&cursor, &answer))
        gist_add(&gist, &answer);
    return gist_take(&gist);
}

static struct short_text word_retry(const struct retry_decision *retry)
{
    struct short_text text = short_printf("retry at once");

    if (retry->delay_ms > 0)
        text = short_printf("retry in %s", format_duration(retry->delay_ms).text);
    else if (retry->wait.kind == WAIT_SERVER)
        text = short_printf("retry when the server allows");
    if (retry->capped)
        text = short_printf("%s (capped by max_delay)", text.text);
    if (retry->memory_mb > 0)
        text =
            short_printf("%s with memory %s", text.text, format_bytes(retry->memory_mb << 20).text);
    if (retry->timeout_ms > 0)
        text =
            short_printf("%s with timeout %s", text.text, format_duration(retry->timeout_ms).text);
    return text;
}

struct short_text word_retry_decision(const struct retry_decision *retry)
{
    static const char *const refusals[] = {
        [RETRY_UNDECIDED] = "no policy asked for it, and no retries are set",
        [RETRY_EXHAUSTED] = "no attempts remain",
        [RETRY_WITHHELD] = "withheld",
        [RETRY_PAST_DEADLINE] = "the deadline leaves no time for the wait and another attempt",
        [RETRY_INPUTS_LOST] = "files of its inputs disappeared, so it may have consumed them",
        [RETRY_WAIT_TOO_LONG] = "the server asks for a longer wait than max_delay",
        [RETRY_OUT_OF_PATIENCE] = "the server has been in trouble for longer than the patience",
    };

    if (retry->outcome == RETRY_REFUSED)
        return short_printf("not retried"); /* the policy's reason says why */
    if (retry->outcome != RETRY_GRANTED)
        return short_printf("not retried: %s", refusals[retry->outcome]);
    return word_retry(retry);
}

struct short_text word_next_step(const struct attempt_record *attempt)
{
    const struct mulligan_failure *facts = &attempt->facts;
    const struct decision *decision = &attempt->verdict.decision;
    enum retry_outcome outcome = attempt->retry.outcome;
    bool has_attempts_left = facts->attempt < facts->max_attempts;

    if (outcome == RETRY_EXHAUSTED && has_attempts_left && decision->outcome == OUTCOME_RETRY)
        return short_printf("not retried: the policy allows no more attempts");
    if (outcome == RETRY_EXHAUSTED && has_attempts_left)
        return short_printf("not retried: no policy asked for it, and its retries are spent");
    if (facts->retry_after_ms && (outcome == RETRY_WAIT_TOO_LONG || outcome == RETRY_PAST_DEADLINE))
        return short_printf("not retried: the server asks for a wait of %s, which passes %s",
                            format_duration(facts->retry_after_ms).text,
                            outcome == RETRY_WAIT_TOO_LONG ? "max_delay" : "the deadline");
    return word_retry_decision(&attempt->retry);
}

char *word_names(const struct strings *first, size_t total)
{
    struct buf text = {0};

    array_each (name, first)
        buf_printf(&text, "%s%s", text.length ? ", " : "", *name);
    if (total > first->count)
        buf_printf(&text, " and %zu more", total - first->count);
    return buf_take(&text);
}

const char *telling_tail(const struct mulligan_failure *failure)
{
    return *failure->stderr_tail ? failure->stderr_tail : failure->stdout_tail;
}

const char *last_lines(const char *text, int count)
{
    const char *at = text + strlen(text);

    while (at > text && at[-1] == '\n')
        at--;
    for (; at > text; at--)
        if (at[-1] == '\n' && --count == 0)
            break;
    return at;
}
