/* A plan while it is being built: all its modules, in file order. For this folder only. */
#ifndef PLAN_DRAFT_H
#define PLAN_DRAFT_H

#include "plan/places.h"
#include "plan/plan.h"

/* A fault that counts only if its module is selected. */
struct flaw {
    uint32_t module;
    enum { FLAW_DISABLED, FLAW_MISSING, FLAW_SPECIAL } kind;
    const char *subject;
};

struct draft {
    struct plan *plan;
    struct errors *errors;
    struct table names;
    struct places places;
    string_array lists; /* the files that foreach read, absolute */
    ARRAY(struct flaw) flaws;
    size_t items, bytes; /* against the limits */
    struct buf scratch;
};

static inline struct location draft_at(const struct draft *draft, const struct module *module,
                                       enum module_key key)
{
    return module_spec_at(&draft->plan->file, module->spec, key);
}

/* expand.c: a module for each section or instance. Returns false if a limit was passed. */
bool draft_expand(struct draft *draft);
/* An item with each ${name} replaced; it lasts until the next call. NULL after an error. */
const char *draft_substitute(struct draft *draft, const struct module *module, enum module_key key,
                             const char *item);

/* foreach.c: the variable, in the plan's arena, and the values of a spec's foreach. */
const char *draft_read_foreach(struct draft *draft, const struct module *family,
                               string_array *values);

/* link.c: who needs whom. */
void draft_link(struct draft *draft, const struct plan_request *request);
/* NOWHERE for an unknown name. An instance of a disabled family gives the family. */
uint32_t draft_find(const struct draft *draft, const char *name);
/* Reports an unknown name, with the nearest one. */
void draft_refuse_name(struct draft *draft, struct location where, const char *name);

/* order.c: the indexes in plan order. Returns false if there is a cycle. */
bool draft_order(struct draft *draft, index_array *order);

#endif
