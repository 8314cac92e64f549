/* Turns runs, modules, attempts and verdicts into JSON. docs/commands.md lists the fields. */
#include "report/json.h"

#include "util/format.h"
#include "util/text.h"

#include <inttypes.h>
#include <mulligan/options.h>

/* Stored text is clean, but the ledger is a file that anyone can edit. */
json_t *json_text(const char *text)
{
    json_t *value = json_string(text);
    struct buf clean = {0};

    if (!value) {
        text_clean(&clean, text, strlen(text));
        value = json_string(buf_text(&clean));
        buf_finish(&clean);
    }
    return value;
}

json_t *json_optional(int64_t number)
{
    return number == MULLIGAN_UNSET ? json_null() : json_integer(number);
}

json_t *json_optional_text(const char *text)
{
    return *text ? json_text(text) : json_null();
}

static json_t *json_time(int64_t ms)
{
    return ms > 0 ? json_string(format_utc(ms).text) : json_null();
}

static void write_value(FILE *out, json_t *value)
{
    char *text = xcheck(json_dumps(value, JSON_ENCODE_ANY));

    fputs(text, out);
    free(text);
    json_decref(value);
}

void json_write_line(FILE *out, json_t *value)
{
    write_value(out, value);
    fputc('\n', out);
}

void json_set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

json_t *json_condition(int condition)
{
    return condition ? json_string(mulligan_condition_names()[condition]) : json_null();
}

json_t *json_verdict(const struct verdict *verdict)
{
    json_t *object = json_object();

    json_set(object, "action", json_string(outcome_names[verdict->decision.outcome]));
    json_set(object, "reason", json_text(verdict->decision.reason));
    json_set(object, "delay_ms", json_optional(verdict->decision.delay_ms));
    json_set(object, "memory_mb", json_optional(verdict->decision.memory_mb));
    json_set(object, "timeout_ms", json_optional(verdict->decision.timeout_ms));
    json_set(object, "max_attempts", json_optional(verdict->decision.max_attempts));
    json_set(object, "condition", json_condition(verdict->decision.condition));
    json_set(object, "server", json_optional_text(verdict->decision.server));
    return object;
}

json_t *json_answer(const struct answer *answer)
{
    json_t *object = json_object();

    json_set(object, "policy", json_text(answer->policy));
    json_set(object, "outcome", json_string(outcome_names[answer->decision.outcome]));
    json_set(object, "reason", json_text(answer->decision.reason));
    json_set(object, "sha256", json_text(answer->sha256));
    json_set(object, "duration_us", json_integer(answer->duration_us));
    json_set(object, "shadow", json_boolean(answer->shadow));
    if (answer->shadow)
        json_set(object, "would_change", json_boolean(answer->would_change));
    return object;
}

void json_set_ending(json_t *object, const struct attempt_record *attempt)
{
    const struct mulligan_failure *facts = &attempt->facts;
    bool failed = attempt->status == STATUS_FAILED && facts->attempt;

    json_set(object, "status", json_string(status_names[attempt->status]));
    json_set(object, "kind", failed ? json_string(mulligan_kind_name(facts->kind)) : json_null());
    json_set(object, "exit_code", json_optional(facts->exit_code));
    json_set(object, "signal", facts->signal ? json_integer(facts->signal) : json_null());
    json_set(object, "error_type", json_optional_text(facts->error_type));
    json_set(object, "error_message", json_optional_text(facts->error_message));
    json_set(object, "started_at", json_time(facts->attempt ? attempt->started_ms : 0));
    json_set(object, "ended_at", json_time(facts->ended_ms));
    json_set(object, "duration_ms", json_optional(facts->duration_ms));
    json_set(object, "peak_memory_mb", json_optional(facts->peak_memory_mb));
    json_set(object, "memory_mb", json_optional(facts->memory_mb));
    json_set(object, "timeout_ms", json_optional(facts->timeout_ms));
}

void json_set_place(json_t *object, const struct attempt_record *attempt)
{
    json_set(object, "job_id", json_optional_text(attempt->job));
    json_set(object, "node", json_optional_text(attempt->node));
    json_set(object, "waiting", json_optional_text(attempt->waiting));
}

void json_set_verdict(json_t *object, const struct attempt_record *attempt)
{
    const struct decision *decision = &attempt->verdict.decision;
    const char *action = outcome_names[decision->outcome];
    const char *next = retry_outcome_names[attempt->retry.outcome];

    json_set(object, "action", attempt->judged ? json_string(action) : json_null());
    json_set(object, "delay_ms", json_optional(attempt->retry.delay_ms));
    json_set(object, "delay_capped", json_boolean(attempt->retry.capped));
    json_set(object, "reason", json_optional_text(attempt->verdict.decision.reason));
    json_set(object, "next", attempt->judged ? json_string(next) : json_null());
    json_set(object, "server",
             json_optional_text(*decision->server ? decision->server : attempt->facts.server));
    json_set(object, "condition", json_condition(decision->condition));
    json_set(object, "history_seen", json_optional(attempt->verdict.history_seen));
}

void json_set_outage(json_t *object, const struct outage_record *outage)
{
    json_set(object, "server", json_text(outage->server));
    json_set(object, "condition", json_condition(outage->condition));
    json_set(object, "began_at", json_time(outage->began_ms));
    json_set(object, "ended_at", json_time(outage->ended_ms));
}

json_t *json_outages(const struct overview *overview)
{
    struct cursor cursor = ledger_outages(overview->ledger, overview->run.id);
    json_t *outages = json_array();
    struct outage_record outage;

    while (ledger_next_outage(&cursor, &outage)) {
        json_t *object = json_object();

        json_set_outage(object, &outage);
        json_array_append_new(outages, object);
    }
    return outages;
}

static json_t *json_trail(struct ledger *ledger, const struct attempt_record *attempt)
{
    json_t *trail = json_array();
    struct answer answer;

    if (!attempt->judged)
        return trail;
    for (struct cursor cursor = ledger_trail(ledger, attempt);
         ledger_next_answer(&cursor, &answer);)
        json_array_append_new(trail, json_answer(&answer));
    return trail;
}

json_t *json_attempt(struct ledger *ledger, const struct attempt_record *attempt)
{
    json_t *object = json_object();

    json_set(object, "run", json_integer(attempt->run));
    json_set(object, "round", json_integer(attempt->round));
    json_set(object, "module", json_text(attempt->facts.module));
    json_set(object, "attempt", json_integer(attempt->facts.attempt));
    json_set(object, "why", json_optional_text(attempt->why));
    json_set_ending(object, attempt);
    if (attempt->runner != RUNNER_LOCAL)
        json_set_place(object, attempt);
    json_set_verdict(object, attempt);
    json_set(object, "withheld_by", json_optional_text(attempt->withheld_by));
    json_set(object, "trail", json_trail(ledger, attempt));
    return object;
}

json_t *json_module(const struct overview *overview, const struct module_view *module)
{
    json_t *object = json_object(), *blocked_by = json_array();

    if (module->status == STATUS_BLOCKED) {
        struct strings blockers = overview_blockers(overview, module);

        array_each (name, &blockers)
            json_array_append_new(blocked_by, json_text(*name));
        free(blockers.items);
    }
    json_set(object, "module", json_text(module->name));
    json_set(object, "status", json_string(status_names[module->status]));
    json_set(object, "attempt_count", json_integer(module->attempts));
    json_set(object, "recovered", json_boolean(module_recovered(module)));
    json_set(object, "reused", json_boolean(module->reused));
    json_set(object, "blocked_by", blocked_by);
    return object;
}

static json_t *json_retry(const struct overview *overview)
{
    json_t *object = json_object(), *recovered = json_array(), *exhausted = json_array();

    array_each (module, &overview->modules) {
        if (module_recovered(module))
            json_array_append_new(recovered, json_text(module->name));
        else if (!module_is_join(module) &&
                 (module->status == STATUS_FAILED || module->status == STATUS_BLOCKED))
            json_array_append_new(exhausted, json_text(module->name));
    }
    json_set(object, "policy", json_text(overview->run.label));
    json_set(object, "max_attempts", json_integer(overview->run.max_attempts));
    json_set(object, "attempts_run", json_integer(overview->rounds));
    json_set(object, "recovered_modules", recovered);
    json_set(object, "exhausted_modules", exhausted);
    json_set(object, "stopped_non_retryable", json_boolean(overview->stopped_non_retryable));
    return object;
}

void json_write_run(FILE *out, const struct overview *overview)
{
    const char *separator = "";

    fprintf(out, "{\"run\": %" PRId64 ", \"status\": \"%s\", \"retry\": ", overview->run.id,
            status_names[overview->run.status]);
    write_value(out, json_retry(overview));
    fputs(", \"outages\": ", out);
    write_value(out, json_outages(overview));
    fputs(", \"modules\": [", out);
    array_each (module, &overview->modules) {
        if (module_is_join(module))
            continue;
        fputs(separator, out);
        write_value(out, json_module(overview, module));
        separator = ", ";
    }
    fputs("]}\n", out);
}
