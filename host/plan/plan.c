#include "plan/plan.h"

#include "plan/draft.h"
#include "util/file.h"

#include <string.h>

static void want_target(struct draft *draft, const char *name, bool *wanted)
{
    struct module *modules = draft->plan->modules.items;
    uint32_t index = draft_find(draft, name);

    if (index == NOWHERE) {
        draft_refuse_name(draft, (struct location){0}, name);
    } else if (!modules[index].spec->enabled) {
        errors_at(draft->errors, draft_at(draft, &modules[index], MODULE_ENABLED),
                  "%s is named on the command line, but it is disabled", name);
    } else {
        wanted[index] = modules[index].named = true;
        if (modules[index].join)
            array_each (member, &modules[index].needs)
                modules[*member].named = true;
    }
}

static bool *select_modules(struct draft *draft, const struct strings *targets,
                            const index_array *order)
{
    const struct plan *plan = draft->plan;
    bool *wanted = xcalloc(plan->modules.count, sizeof *wanted);

    array_each (target, targets)
        want_target(draft, *target, wanted);
    for (size_t i = 0; !targets->count && i < plan->modules.count; i++)
        wanted[i] = plan->modules.items[i].spec->enabled;
    for (size_t i = order->count; targets->count && i-- > 0;)
        if (wanted[order->items[i]])
            array_each (need, &plan->modules.items[order->items[i]].needs)
                wanted[*need] = true;
    return wanted;
}

static void report_flaw(struct draft *draft, const struct flaw *flaw)
{
    const struct module *module = &draft->plan->modules.items[flaw->module];
    enum module_key key = MODULE_INPUTS;

    array_each (output, &module->outputs)
        if (*output == flaw->subject)
            key = MODULE_OUTPUTS;
    if (flaw->kind == FLAW_DISABLED)
        errors_at(draft->errors, draft_at(draft, module, MODULE_REQUIRES),
                  "%s requires %s, which is disabled", module->name, flaw->subject);
    else if (flaw->kind == FLAW_SPECIAL)
        errors_at(draft->errors, draft_at(draft, module, key),
                  "\"%s\" is a special file, expected a file or a folder", flaw->subject);
    else
        errors_at(draft->errors, draft_at(draft, module, key),
                  "the input \"%s\" of %s does not exist, and no enabled module makes it%s",
                  flaw->subject, module->name, path_pattern_hint(flaw->subject));
}

/* Leaves only the wanted modules, in order. */
static void rearrange(struct plan *plan, const index_array *order, const bool *wanted)
{
    struct module *old = plan->modules.items;
    uint32_t *positions = xcalloc(plan->modules.count, sizeof *positions);

    plan->modules.items = NULL;
    plan->modules.count = plan->modules.room = 0;
    array_each (index, order) {
        if (!wanted[*index])
            continue;
        positions[*index] = plan->modules.count;
        array_each (need, &old[*index].needs)
            *need = positions[*need];
        array_push(&plan->modules, old[*index]);
    }
    free(positions);
    free(old);
}

bool plan_build(struct plan *plan, const struct plan_request *request, struct errors *errors)
{
    struct draft draft = {plan, errors};
    char *folder = path_folder(plan->file.path), *absolute = path_absolute(folder);
    size_t before = errors->count;
    index_array order = {0};
    bool *wanted = NULL;

    places_init(&draft.places, absolute);
    if (!draft_expand(&draft))
        goto out;
    draft_link(&draft, request);
    draft_order(&draft, &order);
    wanted = select_modules(&draft, &request->targets, &order);
    array_each (flaw, &draft.flaws)
        if (wanted[flaw->module])
            report_flaw(&draft, flaw);
    if (errors->count == before)
        rearrange(plan, &order, wanted);
out:
    free(wanted);
    free(order.items);
    free(draft.flaws.items);
    string_array_finish(&draft.lists);
    buf_finish(&draft.scratch);
    places_finish(&draft.places);
    table_finish(&draft.names);
    free(absolute);
    free(folder);
    return errors->count == before;
}

void plan_finish(struct plan *plan)
{
    free(plan->modules.items);
    table_finish(&plan->read_folders);
    arena_finish(&plan->arena);
    plan_file_finish(&plan->file);
}
