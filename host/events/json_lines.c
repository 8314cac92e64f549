/* The sink of --events: a JSON line for each event. docs/commands.md lists their fields. */
#include "events/sinks.h"

#include "report/json.h"
#include "util/clock.h"
#include "util/format.h"

static const char *const event_names[] = {
    [EVENT_RUN_STARTED] = "run_started",
    [EVENT_RUN_ENDED] = "run_ended",
    [EVENT_ATTEMPT_STARTED] = "attempt_started",
    [EVENT_ATTEMPT_PLACED] = "attempt_placed",
    [EVENT_ATTEMPT_ENDED] = "attempt_ended",
    [EVENT_VERDICT] = "verdict",
    [EVENT_RETRY_CONFIRMED] = "retry_confirmed",
    [EVENT_RETRY_WITHHELD] = "retry_withheld",
    [EVENT_REUSED] = "reused",
    [EVENT_NOT_RUN] = "not_run",
    [EVENT_UNBLOCKED] = "unblocked",
    [EVENT_LEFT_OUT] = "left_out",
    [EVENT_OUTAGE_BEGAN] = "outage_began",
    [EVENT_OUTAGE_ENDED] = "outage_ended",
    [EVENT_NOTICE] = "notice",
    [EVENT_POLICY_LOG] = "policy_log",
};

static void set_verdict(json_t *line, const struct event *event)
{
    json_t *trail = json_array();

    json_set_verdict(line, event->attempt);
    if (event->provisional)
        json_set(line, "next", json_string("undetermined"));
    array_each (answer, &event->attempt->verdict.trail)
        json_array_append_new(trail, json_answer(answer));
    json_set(line, "trail", trail);
}

static void set_attempt_details(json_t *line, const struct event *event)
{
    const struct attempt_record *attempt = event->attempt;

    json_set(line, "attempt", json_integer(attempt->facts.attempt));
    switch (event->kind) {
    case EVENT_ATTEMPT_STARTED:
        json_set(line, "round", json_integer(attempt->round));
        json_set(line, "max_attempts", json_integer(attempt->facts.max_attempts));
        json_set(line, "why", json_optional_text(attempt->why));
        break;
    case EVENT_ATTEMPT_PLACED:
        json_set_place(line, attempt);
        break;
    case EVENT_ATTEMPT_ENDED:
        json_set_ending(line, attempt);
        break;
    case EVENT_VERDICT:
        set_verdict(line, event);
        break;
    case EVENT_RETRY_CONFIRMED:
        json_set(line, "delay_ms", json_integer(attempt->retry.delay_ms));
        break;
    case EVENT_RETRY_WITHHELD:
        json_set(line, "withheld_by", json_text(attempt->withheld_by));
        break;
    default:
        break;
    }
}

static void set_other_details(json_t *line, const struct event *event)
{
    switch (event->kind) {
    case EVENT_RUN_STARTED:
        json_set(line, "subject", json_text(event->text));
        break;
    case EVENT_RUN_ENDED:
        json_set(line, "status", json_string(status_names[event->status]));
        break;
    case EVENT_NOT_RUN:
        json_set(line, "status", json_string(status_names[event->status]));
        json_set(line, "why", json_optional_text(event->text));
        break;
    case EVENT_LEFT_OUT:
        json_set(line, "left_out", json_text(event->text));
        break;
    case EVENT_OUTAGE_BEGAN:
    case EVENT_OUTAGE_ENDED:
        json_set_outage(line, event->outage);
        break;
    case EVENT_POLICY_LOG:
        json_set(line, "policy", json_text(event->policy));
        json_set(line, "message", json_text(event->text));
        break;
    case EVENT_NOTICE:
        json_set(line, "message", json_text(event->text));
        break;
    default:
        break;
    }
}

void json_lines(struct buf *out, const struct event *event)
{
    json_t *line = json_object();
    char *text;

    json_set(line, "event", json_string(event_names[event->kind]));
    json_set(line, "time", json_string(format_utc(clock_wall_ms()).text));
    json_set(line, "run", event->run ? json_integer(event->run) : json_null());
    if (event->module)
        json_set(line, "module", json_text(event->module));
    if (event->attempt)
        set_attempt_details(line, event);
    else
        set_other_details(line, event);
    text = xcheck(json_dumps(line, 0));
    buf_printf(out, "%s\n", text);
    free(text);
    json_decref(line);
}
