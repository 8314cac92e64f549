/* Replays the runs of a ledger, rebuilding the history of each, and adds up what would change. */
#include "replay/replay.h"

#include "failure/record.h"
#include "ledger/attempts.h"
#include "replay/run_order.h"
#include "schedule/retry.h"

#include <string.h>

struct pass {
    struct replay *replay;
    const struct run_record *run;
    struct history history;
    struct question question;
    struct table stopped; /* modules that the new chain has given up on */
    struct table modules; /* indexes undecided */
    ARRAY(int) undecided; /* each module's failures that the new chain has not decided */
    struct arena names;
};

bool is_retryable(const struct retry_decision *retry)
{
    return retry->outcome == RETRY_GRANTED || retry->outcome == RETRY_WITHHELD;
}

static bool is_wanted(const struct pass *pass, const struct attempt_record *record)
{
    const char *label = pass->replay->label;

    if (!label)
        return !*record->own_chain;
    return strcmp(label, *record->own_chain ? record->own_chain : pass->run->label) == 0;
}

/* What followed this attempt would not have happened. */
static void count_stop(struct pass *pass, const struct attempt_record *record)
{
    struct cursor cursor = ledger_module_attempts(pass->replay->ledger, record->run,
                                                  record->facts.module, record->facts.attempt + 1);
    struct attempt_record later;
    bool recovered = false;
    int64_t count = 0;

    for (; ledger_next_attempt(&cursor, &later); count++)
        recovered = later.status == STATUS_SUCCESS;
    pass->replay->recoveries_lost += recovered;
    pass->replay->attempts_saved += recovered ? 0 : count;
    table_add(&pass->stopped, arena_strdup(&pass->names, record->facts.module), 0);
}

static int *undecided_count(struct pass *pass, const char *module)
{
    uint32_t index = table_find(&pass->modules, module);

    if (index == NOWHERE) {
        index =
            table_add(&pass->modules, arena_strdup(&pass->names, module), pass->undecided.count);
        array_push(&pass->undecided, 0);
    }
    return &pass->undecided.items[index];
}

static void add_to_totals(struct pass *pass, const struct replayed *replayed)
{
    const struct attempt_record *before = replayed->before;
    bool was_retried = is_retryable(&before->retry), is_retried = is_retryable(&replayed->retry);

    pass->replay->failures++;
    pass->replay->changed += replayed->changed;
    if (table_find(&pass->stopped, before->facts.module) != NOWHERE)
        return;
    if (is_retried && !was_retried)
        pass->replay->retries_added++;
    if (was_retried && !is_retried)
        count_stop(pass, before);
}

/* What the servers' other answers showed then is on record, and only a patient chain heeds it. */
static struct wait wait_of(const struct pass *pass, const struct attempt_record *record)
{
    return pass->replay->chain->retry.patience_ms ? record->retry.wait : (struct wait){0};
}

static void compare_verdicts(struct pass *pass, const struct attempt_record *record,
                             const struct module_spec *spec)
{
    const struct verdict *verdict = &pass->question.verdict;
    int *undecided = undecided_count(pass, record->facts.module);
    struct retry_case given = {
        .module = spec,
        .chain = &pass->replay->chain->retry,
        .failure = pass->question.failure,
        .verdict = verdict,
        .wait = wait_of(pass, record),
        .undecided_before = *undecided,
        .inputs_lost = record->retry.outcome == RETRY_INPUTS_LOST,
        .memory_ceiling_mb = INT64_MAX,
    };
    struct replayed replayed = {
        .run = pass->run, .before = record, .verdict = verdict, .retry = retry_rule(&given)};

    *undecided += !decision_is_final(&verdict->decision);
    replayed.changed = !decision_has_same_effect(&record->verdict.decision, &verdict->decision) ||
                       is_retryable(&record->retry) != is_retryable(&replayed.retry);
    pass->replay->report(&replayed);
    add_to_totals(pass, &replayed);
}

static bool replay_failure(struct pass *pass, struct attempt_record *record)
{
    struct module_spec spec = module_spec_defaults(record->facts.module);
    struct mulligan_failure *failure;
    bool answered;

    spec.retries = record->own_retries;
    spec.max_attempts = record->own_max_attempts;
    spec.deadline_ms = record->own_deadline_ms;
    spec.retry_delay_ms = record->own_retry_delay_ms;
    ledger_read_evidence(pass->replay->ledger, record);
    failure = failure_reread(&record->facts);
    failure->max_attempts =
        retry_limit(&spec, &pass->replay->chain->retry, wait_of(pass, record).uncounted);
    failure->replayed = true;
    pass->question.failure = failure;
    pass->question.seen = (size_t)record->verdict.history_seen;
    answered = question_settle(&pass->question);
    if (answered)
        compare_verdicts(pass, record, &spec);
    free(failure);
    return answered;
}

static bool replay_run(void *data, const struct run_record *run)
{
    struct replay *replay = data;
    struct pass pass = {
        .replay = replay,
        .run = run,
        .question = {.chain = replay->chain, .history = &pass.history},
    };
    struct attempt_record record;
    struct cursor cursor;
    bool ok = true;

    if (run->failures == 0 || (replay->only_run && run->id != replay->only_run))
        return true;
    /* A plugin may count on its history only growing. */
    if (replay->failures) {
        chain_open(replay->chain, replay->errors);
        chain_wait(replay->chain);
    }
    cursor =
        ledger_attempts(replay->ledger, run->id, run->scope == SCOPE_PLAN ? BY_ROUND : BY_ENDING);
    while (ok && !replay->errors->count && ledger_next_attempt(&cursor, &record)) {
        struct mulligan_attempt entry;

        if (record.status != STATUS_SUCCESS && !record.judged)
            continue;
        if (record.judged && is_wanted(&pass, &record))
            ok = replay_failure(&pass, &record);
        else
            replay->skipped += record.judged;
        entry = history_entry(&record.facts, record.verdict.decision.outcome,
                              record.judged && is_retryable(&record.retry));
        entry.waited_out =
            replay->chain->retry.patience_ms && wait_is_for_server(&record.retry.wait);
        history_add(&pass.history, &entry);
    }
    question_finish(&pass.question);
    history_finish(&pass.history);
    table_finish(&pass.stopped);
    table_finish(&pass.modules);
    free(pass.undecided.items);
    arena_finish(&pass.names);
    return ok && !replay->errors->count;
}

bool replay_ledger(struct replay *replay)
{
    return runs_visit(replay->ledger, replay_run, replay);
}
