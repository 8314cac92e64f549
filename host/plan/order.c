#include "plan/draft.h"

enum mark { UNSEEN, ON_PATH, PLACED };

struct visit {
    uint32_t module, next_need;
};

typedef ARRAY(struct visit) visit_path;

static void report_cycle(struct draft *draft, const visit_path *path, uint32_t start)
{
    const struct module *modules = draft->plan->modules.items, *first = &modules[start];
    size_t at = path->count - 1;
    struct buf cycle = {0};

    while (path->items[at].module != start)
        at--;
    for (; at < path->count; at++)
        buf_printf(&cycle, "%s -> ", modules[path->items[at].module].name);
    errors_at(draft->errors,
              draft_at(draft, first, first->spec->requires.count ? MODULE_REQUIRES : MODULE_INPUTS),
              "these modules need each other in a cycle: %s%s", cycle.data, first->name);
    buf_finish(&cycle);
}

/* Depth first, without recursion: a plan may be a million deep. */
bool draft_order(struct draft *draft, index_array *order)
{
    const struct plan *plan = draft->plan;
    uint8_t *marks = xcalloc(plan->modules.count, sizeof *marks);
    visit_path path = {0};
    bool ok = true;

    for (uint32_t root = 0; root < plan->modules.count; root++) {
        if (marks[root] == UNSEEN) {
            marks[root] = ON_PATH;
            array_push(&path, (struct visit){root});
        }
        while (path.count) {
            struct visit *visit = &array_last(&path);
            const struct indexes *needs = &plan->modules.items[visit->module].needs;
            uint32_t need =
                visit->next_need < needs->count ? needs->items[visit->next_need++] : NOWHERE;

            if (need == NOWHERE) {
                marks[visit->module] = PLACED;
                array_push(order, visit->module);
                path.count--;
            } else if (marks[need] == UNSEEN) {
                marks[need] = ON_PATH;
                array_push(&path, (struct visit){need});
            } else if (marks[need] == ON_PATH) {
                /* One report for each tangle, or their text could grow with the square. */
                report_cycle(draft, &path, need);
                array_each (tangled, &path)
                    marks[tangled->module] = PLACED;
                path.count = 0;
                ok = false;
            }
        }
    }
    free(path.items);
    free(marks);
    return ok;
}
