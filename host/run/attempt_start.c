/* An attempt up to its launch: it reads its sources, is recorded, and then clears its way. */
#include "run/attempt.h"

#include <inttypes.h>
#include <signal.h>

#include "events/journal.h"
#include "proc/tag.h"
#include "reuse/check.h"
#include "schedule/retry.h"
#include "util/format.h"
#include "util/path.h"

static const struct retry_settings *retry_settings_of(const struct attempt *attempt)
{
    return &project_chain(attempt->context->project, attempt_module(attempt)->spec)->retry;
}

static struct module_progress *progress_of(const struct attempt *attempt)
{
    return context_progress(attempt->context, attempt->step.module);
}

void attempt_drop(struct attempt *attempt)
{
    schedule_ended(attempt->context->schedule, attempt->step.module, RESULT_CANCELLED);
    attempt_destroy(attempt);
}

void attempt_refuse(struct attempt *attempt, enum status status, const char *why)
{
    context_refuse(attempt->context, &attempt->step, status, why);
    attempt_destroy(attempt);
}

static void job_placed(void *data)
{
    struct attempt *attempt = data;

    attempt->record.job = attempt->job.id;
    attempt->record.node = attempt->job.node;
    attempt->record.waiting = attempt->job.waiting;
    if (attempt->phase == RUNNING)
        journal_place_attempt(&attempt->record);
}

void attempt_describe_job(struct attempt *attempt, const char *suffix, callback *over)
{
    const struct project *project = attempt->context->project;
    const struct module *module = attempt_module(attempt);
    const struct module_progress *progress = progress_of(attempt);
    bool is_remote = runner_types[module->runner]->remote;
    int64_t deadline_ms = retry_deadline(module->spec, retry_settings_of(attempt));
    int64_t spent_ms = loop_now_ms() - progress->first_started_ms;
    char *name = path_flatten(module->shown_name);

    job_finish(&attempt->job);
    attempt->job = (struct job){
        .module = module->shown_name,
        .spec = module->spec,
        .shell = module->shell,
        .cpus = is_remote ? module->cpus : MIN(module->cpus, project->capacity.slots),
        .outputs = module->outputs,
        .attempt = attempt->step.attempt,
        .memory_mb = progress->memory_mb,
        .timeout_ms = retry_time_limit(progress->timeout_ms, deadline_ms, spent_ms),
        .tag = tag_create(is_remote ? 0 : project->state.plan_id),
        .log = xasprintf("%s/logs/%" PRId64 "/%s.%s", project->state.path, attempt->context->run,
                         name, suffix),
        .placed = job_placed,
        .over = over,
        .data = attempt,
    };
    attempt->job.timeout_is_deadline = attempt->job.timeout_ms != progress->timeout_ms;
    if (deadline_ms != MULLIGAN_UNSET)
        attempt->job.deadline_at_ms = clock_ms() + deadline_ms - spent_ms;
    ending_init(&attempt->job.ending);
    attempt->runner = attempt->owner->runners[module->runner];
    attempt->runner_kind = module->runner;
    free(name);
}

/* With a problem, the attempt is recorded only to fail, and touches nothing. */
void attempt_record_start(struct attempt *attempt, const char *problem)
{
    const struct module *module = attempt_module(attempt);
    const struct module_progress *progress = progress_of(attempt);
    const struct retry_settings *retry = retry_settings_of(attempt);
    struct attempt_record *record = &attempt->record;
    struct job *job = &attempt->job;

    *record = journal_new_attempt(progress->ledger_id, module->shown_name, job->attempt,
                                  attempt->step.round);
    record->why = progress->error ? "it is retried" : progress->why;
    record->log = job->log + strlen(attempt->context->project->state.path) + 1;
    record->tag = job->tag;
    record->runner = attempt->runner_kind;
    record->own_chain = module->spec->chain ? retry->label : "";
    record->own_retries = module->spec->retries;
    record->own_max_attempts = module->spec->max_attempts;
    record->own_deadline_ms = module->spec->deadline_ms;
    record->own_retry_delay_ms = module->spec->retry_delay_ms;
    record->facts.command = module->spec->run;
    record->facts.folder = attempt->context->plan->folder;
    record->facts.max_attempts = retry_limit(module->spec, retry);
    record->facts.memory_mb = job->memory_mb;
    record->facts.timeout_ms = job->timeout_ms;
    record->facts.seed = hash_number(hash_text(attempt->context->run, module->name), job->attempt);
    journal_begin_attempt(record);
    context_note_left_out(attempt->context, attempt->step.module);

    if (problem) {
        ending_fail(&job->ending, MULLIGAN_KIND_SPAWN, "cannot read the input %s", problem);
    } else {
        replacement_open(&attempt->replacement, job->attempt, runner_types[record->runner]->remote,
                         job->adopted);
        record->key = attempt->replacement.key;
        attempt->is_open = true;
    }
    attempt->phase = RECORDED;
    attempt->owner->recorded++;
}

static void start_afresh(struct attempt *attempt)
{
    char *refusal = replacement_refusal(&attempt->replacement);

    if (refusal) {
        attempt_refuse(attempt, STATUS_FAILED, refusal);
        free(refusal);
        return;
    }
    attempt_describe_job(attempt, short_printf("%d", attempt->step.attempt).text, attempt_job_over);
    attempt_record_start(attempt, snapshot_problem(&attempt->replacement.snapshot));
}

static void sources_are_read(void *data)
{
    struct attempt *attempt = data;
    struct reuse *reuse = attempt->context->reuse;
    const struct module_record *record = reuse_result(reuse, attempt->step.module)->record;

    if (attempt->is_cancelled)
        attempt_drop(attempt);
    else if (record && record->state.later == LATER_REMOTE)
        attempt_take_over(attempt);
    else if (check_is_adopted(reuse, attempt->step.module))
        attempt_adopt(attempt);
    else
        start_afresh(attempt);
}

/* Its retry was earned in time, but it has had to wait for its round, its pool or a free slot. */
static bool is_past_deadline(const struct attempt *attempt)
{
    int64_t deadline_ms = retry_deadline(attempt_module(attempt)->spec, retry_settings_of(attempt));

    return deadline_ms != MULLIGAN_UNSET &&
           loop_now_ms() - progress_of(attempt)->first_started_ms >= deadline_ms;
}

void attempt_prepare(void *data)
{
    struct attempt *attempt = data;
    struct module_progress *progress = progress_of(attempt);

    if (!progress->error) {
        progress->first_started_ms = loop_now_ms();
    } else if (is_past_deadline(attempt)) {
        journal_withhold_retry(attempt_module(attempt)->shown_name, attempt->step.attempt - 1,
                               NULL);
        schedule_ended(attempt->context->schedule, attempt->step.module, RESULT_REFUSED);
        attempt_destroy(attempt);
        return;
    }
    attempt->phase = PREPARING;
    replacement_finish(&attempt->replacement);
    replacement_begin(&attempt->replacement, attempt->context->reuse, attempt->step.module);
    attempt->replacement.is_remake = progress->is_remake;
    attempt_read_then(attempt, sources_are_read);
}

/* What stands in the way of the outputs is this attempt's failure, not the host's. */
static bool clear_way(struct attempt *attempt)
{
    char *problem = replacement_clear_way(&attempt->replacement);

    if (!problem)
        return true;
    ending_fail(&attempt->job.ending, MULLIGAN_KIND_SPAWN, "%s", problem);
    free(problem);
    return false;
}

bool attempt_start_job(struct attempt *attempt)
{
    struct job *job = &attempt->job;

    if (!job->adopted) {
        if (!attempt_make_log_folder(attempt) ||
            !job_values_make(&attempt->values, attempt->context, attempt->step.module,
                             &attempt->replacement.snapshot.mentions, job->log))
            return false;
        job->variables = (struct variables){.items = attempt->values.variables.items,
                                            .count = attempt->values.variables.count};
        job->inputs = (struct strings){.items = attempt->values.inputs.items,
                                       .count = attempt->values.inputs.count};
        job->input_lists = (struct strings){.items = attempt->values.input_lists.items,
                                            .count = attempt->values.input_lists.count};
    }
    return attempt->runner->start(attempt->runner, job, attempt->context->errors);
}

void attempt_launch(struct attempt *attempt)
{
    struct job *job = &attempt->job;

    if (!job->adopted) {
        job->ending.cancelled = attempt->is_cancelled || attempt->context->errors->count;
        if (job->ending.cancelled || !attempt->is_open || !clear_way(attempt)) {
            attempt_end_unstarted(attempt);
            return;
        }
    }
    attempt->phase = RUNNING;
    if (!attempt_start_job(attempt)) {
        attempt->phase = CLOSING;
        attempt->context->halt(attempt->context->data);
        job->ending.cancelled = true;
        attempt_end_unstarted(attempt);
    } else if (attempt->is_cancelled) {
        attempt->runner->stop(attempt->runner, job, SIGTERM);
    }
}
