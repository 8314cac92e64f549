/* The sinks that word events for people: a plan's lines, exec's lines, and their quiet forms. */
#include "events/sinks.h"

#include "plugin/policy.h"
#include "report/wording.h"
#include "util/text.h"

#include <signal.h>

#define add_plain(out, ...) add_styled(out, stderr, PLAIN, __VA_ARGS__)

/* A plan's line begins with a word that says what happened. */
static void add_word(struct buf *out, enum style style, const char *word)
{
    add_styled(out, stderr, style, "%-6s ", word);
}

/* Among other programs' output, a line begins with our name. */
static void add_our_name(struct buf *out, enum style style)
{
    add_styled(out, stderr, style, "mulligan: ");
}

static bool is_retried(const struct event *event)
{
    return event->attempt->retry.outcome == RETRY_GRANTED;
}

/* "http: status 503; retry in 2s". */
static void add_verdict(struct buf *out, const struct event *event)
{
    char *reason = word_decider(&event->attempt->verdict);

    if (event->provisional)
        add_plain(out, "%s; whether it runs again is settled when the round ends\n", reason);
    else
        add_plain(out, "%s; %s\n", reason, word_next_step(event->attempt).text);
    free(reason);
}

/* Whether it was a probe or a paced start. Its failure is told only if the verdict is news. */
static bool met_trouble(const struct event *event)
{
    return event->attempt->retry.wait.met != MULLIGAN_SERVER_UNKNOWN;
}

static bool goes_on_waiting(const struct event *event)
{
    return met_trouble(event) && is_retried(event) &&
           event->attempt->retry.wait.kind == WAIT_SERVER &&
           !event->attempt->retry.ends_with_outage;
}

static void add_outage(struct buf *out, const struct event *event)
{
    const struct outage_record *outage = event->outage;
    bool has_ended = event->kind == EVENT_OUTAGE_ENDED;

    add_our_name(out, has_ended ? GOOD : CAUTION);
    if (outage->condition == MULLIGAN_SERVER_DOWN && has_ended)
        add_plain(out, "%s is back after %s\n", outage->server,
                  format_duration(outage->ended_ms - outage->began_ms).text);
    else if (outage->condition == MULLIGAN_SERVER_DOWN)
        add_plain(out, "%s is down; waiting up to %s for it\n", outage->server,
                  format_duration(event->patience_ms).text);
    else if (has_ended)
        add_plain(out, "%s is no longer paced\n", outage->server);
    else
        add_plain(out, "%s is busy; pacing the requests to it\n", outage->server);
}

static void add_message(struct buf *out, const struct event *event)
{
    if (event->kind == EVENT_NOTICE) {
        add_our_name(out, CAUTION);
        add_plain(out, "%s\n", event->text);
    } else if (event->outage) {
        add_outage(out, event);
    } else if (event->kind == EVENT_POLICY_LOG) {
        add_our_name(out, FAINT);
        add_plain(out, "policy %s: %s\n", event->policy, event->text);
    }
}

/* An optional policy that does not load says so in its log. That is a fault, too. */
static bool is_load_failure(const struct event *event)
{
    return event->kind == EVENT_POLICY_LOG && text_starts(event->text, "warning: not loaded");
}

static void add_faults(struct buf *out, const struct verdict *verdict)
{
    array_each (answer, &verdict->trail) {
        struct buf fault = {0};

        if (!answer_is_fault(answer))
            continue;
        decision_describe(&fault, &answer->decision);
        add_our_name(out, CAUTION);
        add_plain(out, "policy %s: %s\n", answer->policy, fault.data);
        buf_finish(&fault);
    }
}

static void add_module_start(struct buf *out, const struct mulligan_failure *facts)
{
    add_word(out, FAINT, "start");
    if (facts->attempt > 1)
        add_plain(out, "%s, attempt %d of %d\n", facts->module, facts->attempt,
                  facts->max_attempts);
    else
        add_plain(out, "%s\n", facts->module);
}

static void add_module_ending(struct buf *out, const struct attempt_record *attempt)
{
    const struct mulligan_failure *facts = &attempt->facts;

    if (attempt->status == STATUS_SUCCESS) {
        add_word(out, GOOD, "ok");
        add_plain(out, "%s (%s)\n", facts->module, format_duration(facts->duration_ms).text);
    } else if (attempt->status == STATUS_FAILED) {
        char *error = word_error(facts);

        add_word(out, BAD, "failed");
        add_plain(out, "%s (%s): %s\n", facts->module, word_ending(facts).text, error);
        free(error);
    } else {
        add_word(out, CAUTION, "ended");
        add_plain(out, "%s (%s)\n", facts->module, status_names[attempt->status]);
    }
}

static void add_module_verdict(struct buf *out, const struct event *event)
{
    if (event->provisional)
        add_word(out, CAUTION, "wait");
    else if (is_retried(event))
        add_word(out, CAUTION, "retry");
    else
        add_word(out, BAD, "stop");
    add_plain(out, "%s: ", event->module);
    add_verdict(out, event);
}

/* Modules that are blocked or skipped may be thousands, and the summary counts them. */
static void add_not_run(struct buf *out, const struct event *event)
{
    if (event->status != STATUS_FAILED && event->status != STATUS_INTERRUPTED)
        return;
    add_word(out, BAD, event->status == STATUS_FAILED ? "failed" : "held");
    add_plain(out, "%s: %s\n", event->module, event->text);
}

void lines_for_terminal(struct buf *out, const struct event *event)
{
    switch (event->kind) {
    case EVENT_ATTEMPT_ENDED:
        if (event->attempt->status != STATUS_FAILED || !met_trouble(event))
            add_module_ending(out, event->attempt);
        break;
    case EVENT_VERDICT:
        if (goes_on_waiting(event)) {
            add_faults(out, &event->attempt->verdict);
            break;
        }
        if (met_trouble(event))
            add_module_ending(out, event->attempt);
        add_module_verdict(out, event);
        break;
    case EVENT_RETRY_CONFIRMED:
        add_word(out, CAUTION, "retry");
        add_plain(out, "%s: %s\n", event->module, word_next_step(event->attempt).text);
        break;
    case EVENT_RETRY_WITHHELD:
        add_word(out, BAD, "stop");
        if (*event->attempt->withheld_by)
            add_plain(out, "%s: its retry is withheld, because %s has failed for good\n",
                      event->module, event->attempt->withheld_by);
        else
            add_plain(out, "%s: its deadline has passed while its retry waited\n", event->module);
        break;
    case EVENT_NOT_RUN:
        add_not_run(out, event);
        break;
    default:
        add_message(out, event);
    }
}

/* Before it has an id, a job waits only for its turn at sbatch, or for what a notice has told. */
static void add_queued(struct buf *out, const struct event *event)
{
    const struct attempt_record *attempt = event->attempt;

    if (!*attempt->waiting || !*attempt->job)
        return;
    add_word(out, FAINT, "queued");
    add_plain(out, "%s as Slurm job %s: %s\n", event->module, attempt->job, attempt->waiting);
}

void lines_for_plan(struct buf *out, const struct event *event)
{
    if (event->kind != EVENT_ATTEMPT_STARTED && event->kind != EVENT_ATTEMPT_PLACED)
        lines_for_terminal(out, event);
    else if (event->attempt->retry.wait.met == MULLIGAN_SERVER_DOWN)
        return; /* it is a probe */
    else if (event->kind == EVENT_ATTEMPT_STARTED)
        add_module_start(out, &event->attempt->facts);
    else
        add_queued(out, event);
}

/* A line that stops a module names the faults too, so they get lines only before a retry. */
void lines_for_quiet_plan(struct buf *out, const struct event *event)
{
    if (event->kind == EVENT_VERDICT && is_retried(event)) {
        add_faults(out, &event->attempt->verdict);
    } else if (event->kind == EVENT_VERDICT || event->kind == EVENT_RETRY_WITHHELD) {
        if (!met_trouble(event))
            add_module_ending(out, event->attempt);
        lines_for_terminal(out, event);
    } else if (event->kind == EVENT_NOT_RUN) {
        add_not_run(out, event);
    } else if (is_load_failure(event)) {
        add_message(out, event);
    }
}

static void add_command_failure(struct buf *out, const struct mulligan_failure *facts)
{
    bool ended_by_itself = facts->kind == MULLIGAN_KIND_EXIT || facts->kind == MULLIGAN_KIND_SIGNAL;
    bool met_broken_pipe = facts->signal == SIGPIPE || facts->exit_code == 128 + SIGPIPE;

    add_our_name(out, BAD);
    add_plain(out, "attempt %d of %d failed", facts->attempt, facts->max_attempts);
    if (ended_by_itself)
        add_plain(out, " (%s)", word_ending(facts).text);
    /* Otherwise its own words are just above. A broken pipe leaves none. */
    if (!ended_by_itself || met_broken_pipe) {
        char *error = word_error(facts);

        add_plain(out, ": %s", error);
        free(error);
    }
    add_plain(out, "\n");
}

static void add_command_verdict(struct buf *out, const struct event *event)
{
    add_our_name(out, is_retried(event) ? CAUTION : BAD);
    add_verdict(out, event);
}

void lines_for_exec(struct buf *out, const struct event *event)
{
    if (event->kind == EVENT_ATTEMPT_ENDED) {
        if (event->attempt->status == STATUS_FAILED && !met_trouble(event))
            add_command_failure(out, &event->attempt->facts);
    } else if (event->kind != EVENT_VERDICT) {
        add_message(out, event);
    } else if (goes_on_waiting(event)) {
        add_faults(out, &event->attempt->verdict);
    } else {
        if (met_trouble(event))
            add_command_failure(out, &event->attempt->facts);
        add_command_verdict(out, event);
    }
}

void lines_for_quiet_exec(struct buf *out, const struct event *event)
{
    if (is_load_failure(event))
        add_message(out, event);
    if (event->kind != EVENT_VERDICT)
        return;
    if (is_retried(event)) {
        add_faults(out, &event->attempt->verdict);
    } else {
        add_command_failure(out, &event->attempt->facts);
        add_command_verdict(out, event);
    }
}
