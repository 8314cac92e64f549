/* The module graph of a plan file: expanded, selected and in plan order. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "config/plan_file.h"

#define PLAN_MODULES_MAX 5000000
/* Inputs, outputs and requirements of all modules together: how many, and their expanded bytes. */
#define PLAN_ITEMS_MAX 50000000
#define PLAN_BYTES_MAX (1 << 30)

struct indexes {
    uint32_t *items;
    size_t count;
};

/*
 * A join is no module of the user's. It stands for a family, or for all the outputs in a folder,
 * so that a thousand modules which need a thousand others cost two thousand edges.
 */
struct module {
    const char *name;
    const struct module_spec *spec;
    const char *binding; /* an instance's VAR=VALUE, else NULL */
    struct strings inputs, outputs;
    struct indexes needs; /* each comes before this module */
    uint32_t pool;        /* into file.pools, or NOWHERE */
    uint8_t runner;       /* enum runner_kind */
    bool join;
    bool named; /* on the command line, itself or by its family */
};

struct plan {
    struct plan_file file;
    ARRAY(struct module) modules;
    struct table read_folders; /* the real paths of inputs that have outputs in them */
    struct arena arena;
};

/* A file or folder that no output may replace. */
struct guarded_path {
    const char *path; /* absolute */
    const char *what;
};

struct plan_request {
    struct strings targets; /* none means all that are enabled */
    ARRAY(struct guarded_path) guarded;
    const char *state; /* absolute; no output may lie in it either */
};

/* Makes the modules from plan->file. Returns whether it added no errors. */
bool plan_build(struct plan *plan, const struct plan_request *request, struct errors *errors);
void plan_finish(struct plan *plan);

/* A module's foreach variable, or else a value of the context, or else NULL. */
const char *plan_value(const struct plan *plan, const struct module *module, const char *name,
                       size_t length);

/* What an instance is called, given family:value. A secret in the value is masked. Owned. */
char *plan_instance_name(const char *name);

#endif
