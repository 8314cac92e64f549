/* A remote job outlives its host. The next run adopts it, or ends it if its module has changed. */
#include "run/attempt.h"

#include <signal.h>
#include <stdio.h>

#include "ledger/attempts.h"
#include "reuse/check.h"
#include "util/path.h"

static struct module_record *record_of(const struct attempt *attempt)
{
    return reuse_result(attempt->context->reuse, attempt->step.module)->record;
}

/* Nothing of the old job runs any more. */
static void start_over(void *data)
{
    struct attempt *attempt = data;

    replacement_recover(attempt->context->reuse, record_of(attempt));
    if (attempt->is_cancelled)
        attempt_drop(attempt);
    else
        attempt_prepare(attempt);
}

/* Returns false if that job was never submitted. */
static bool describe_old_job(struct attempt *attempt, callback *over)
{
    struct run_context *context = attempt->context;
    const struct module_record *record = record_of(attempt);
    struct job *job = &attempt->job;
    struct attempt_record old;

    if (!ledger_find_attempt(context->ledger, record->open_run, record->name, record->open_attempt,
                             &old))
        return false;
    attempt_describe_job(attempt, "", over);
    attempt->runner = attempt->owner->runners[old.runner];
    attempt->runner_kind = old.runner;
    free(job->log);
    job->log = path_join(context->project->state.path, old.log);
    job->adopted = true;
    job->tag = old.tag;
    job->memory_mb = old.facts.memory_mb;
    job->timeout_ms = old.facts.timeout_ms;
    job->timeout_is_deadline = false;
    snprintf(job->id, sizeof job->id, "%s", old.job);
    return runner_types[old.runner]->was_submitted(job);
}

void attempt_take_over(struct attempt *attempt)
{
    struct run_context *context = attempt->context;
    bool adopts = check_job_is_current(&attempt->replacement.snapshot);

    if (!describe_old_job(attempt, adopts ? attempt_job_over : start_over)) {
        start_over(attempt);
    } else if (adopts) {
        attempt_record_start(attempt, NULL);
    } else if (attempt->runner->start(attempt->runner, &attempt->job, context->errors)) {
        attempt->phase = SIDE_JOB;
        attempt->runner->stop(attempt->runner, &attempt->job, SIGTERM);
    } else {
        context->halt(context->data);
        attempt_drop(attempt);
    }
}
