/*
 * A key holds a prerequisite's outputs as they were recorded. If something wrote to them later in
 * the run, what needs them may have read other bytes. Looking before and after every attempt would
 * cost a family times the files that it needs, so each is looked at once, at the end.
 */
#include "run/internal.h"

static bool was_written_to(const struct run *run, uint32_t index)
{
    static const atomic_bool patient = false;
    struct survey survey = {run->plan->modules.items[index].outputs, .state = &run->reuse.state,
                            .aborted = &patient, .times_only = true};
    bool written;

    survey_take(&survey);
    /* One that is gone was consumed, as by gzip. */
    written = survey.status == SURVEY_OK && survey.times != run->modules[index].times;
    survey_finish(&survey);
    return written;
}

void audit_prerequisites(struct run *run)
{
    const struct plan *plan = run->plan;
    struct {
        bool needed, altered;
    } *marks = xcalloc(plan->modules.count, sizeof *marks);
    const char *example = NULL;

    for (size_t i = plan->modules.count; i-- > 0;)
        if (run->modules[i].succeeded || (plan->modules.items[i].join && marks[i].needed))
            array_each (need, &plan->modules.items[i].needs)
                marks[*need].needed = true;
    for (uint32_t i = 0; i < plan->modules.count; i++) {
        const struct module *module = &plan->modules.items[i];
        bool misled = false;

        array_each (need, &module->needs)
            misled |= marks[*need].altered;
        marks[i].altered = module->join ? misled : marks[i].needed && was_written_to(run, i);
        if (marks[i].altered && !example)
            example = module->name;
        if (misled && run->modules[i].succeeded)
            ledger_unsteady_standing(run->ledger, module->name);
    }
    if (example) {
        char *notice = xasprintf("an output of %s was written to after it had been recorded, so "
                                 "what needed it will not be reused",
                                 example);

        progress_notice(notice);
        free(notice);
    }
    free(marks);
}
