/*
 * run --adopt: takes the outputs that are there as a module's result, without running its command.
 */
#include "run/attempt.h"

#include "proc/tag.h"

/* One that was named fails. Any other goes on as it would have without --adopt. */
static void give_up(struct attempt *attempt, const char *why)
{
    const struct module *module = attempt_module(attempt);
    struct module_result *result = reuse_result(attempt->context->reuse, attempt->step.module);
    bool is_held = result->record && result->record->state.is_held;
    char *message = xasprintf("it cannot be adopted: %s", why);

    result->is_unadoptable = true;
    if (module->named || is_held) {
        attempt_refuse(attempt, is_held ? STATUS_INTERRUPTED : STATUS_FAILED, message);
    } else {
        schedule_check_again(attempt->context->schedule, attempt->step.module);
        attempt_destroy(attempt);
    }
    free(message);
}

/* Why an output cannot be taken, or NULL. A temporary one need not be there. */
static const char *output_problem(const struct attempt *attempt)
{
    const tracked_path_array *outputs = &attempt->replacement.snapshot.outputs;

    for (size_t i = 0; i < outputs->count; i++) {
        const struct tree_digest *tree = &outputs->items[i].tree;

        if (tree->status == SCAN_MISSING && module_is_temporary(attempt_module(attempt), i))
            continue;
        if (tree->problem)
            return tree->problem;
    }
    return NULL;
}

static void take_outputs(void *data)
{
    struct attempt *attempt = data;
    struct run_context *context = attempt->context;

    if (output_problem(attempt)) {
        give_up(attempt, output_problem(attempt));
        return;
    }
    replacement_adopt(&attempt->replacement, tag_create(0));
    reuse_notice(context->reuse, "adopted %s", attempt_module(attempt)->shown_name);
    context_succeeded(context, attempt->step.module, RESULT_REUSED);
    attempt_destroy(attempt);
}

static void validator_over(void *data)
{
    struct attempt *attempt = data;
    const struct ending *ending = &attempt->job.ending;
    char *why;

    attempt->phase = CLOSING;
    if (ending->cancelled) {
        attempt_drop(attempt);
    } else if (ending->kind != MULLIGAN_KIND_NONE) {
        why = xasprintf("validate did not pass; what it printed is in %s.*", attempt->job.log);
        give_up(attempt, why);
        free(why);
    } else {
        replacement_end(&attempt->replacement, true);
        attempt_read_then(attempt, take_outputs);
    }
}

/* It runs here, whatever the module's runner is, so that no unrecorded job can outlive us. */
static bool start_validator(struct attempt *attempt)
{
    struct run_context *context = attempt->context;
    struct job *job = &attempt->job;

    attempt_describe_job(attempt, "adopt", validator_over);
    attempt->side_spec = *job->spec;
    attempt->side_spec.run = job->spec->validate;
    attempt->side_spec.validate = NULL;
    attempt->runner = attempt->owner->runners[RUNNER_LOCAL];
    job->spec = &attempt->side_spec;
    job->outputs.count = 0;
    job->tag = tag_create(context->project->state.plan_id);
    return attempt_start_job(attempt);
}

void attempt_adopt(struct attempt *attempt)
{
    if (output_problem(attempt) || !attempt_module(attempt)->spec->validate) {
        take_outputs(attempt);
    } else if (start_validator(attempt)) {
        attempt->phase = SIDE_JOB;
    } else {
        attempt->context->halt(attempt->context->data);
        attempt_drop(attempt);
    }
}
