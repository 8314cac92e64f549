/* One run as the ledger has it, module by module. Every report starts from this. */
#ifndef REPORT_OVERVIEW_H
#define REPORT_OVERVIEW_H

#include "ledger/attempts.h"
#include "ledger/runs.h"
#include "plan/plan.h"

/* No list of the modules that block one is longer. */
#define BLOCKERS_MAX 100

struct module_view {
    const char *name, *description;
    struct indexes needs;
    struct indexes blockers; /* of a join: the first of its members that block */
    enum status status;
    int attempts;
    bool join, reused;
    bool waiting;  /* for a retry */
    bool withheld; /* its retry was */
    bool held;     /* interrupted in an earlier run, and not started in this one */
};

struct overview {
    struct ledger *ledger;
    struct run_record run;
    ARRAY(struct module_view) modules; /* in plan order, joins among them */
    size_t total, counts[STATUS_COUNT], reused, recovered;
    int rounds;
    bool stopped_non_retryable;
    struct arena arena;
};

/* With id 0, the latest run. Returns false if there is no such run. */
bool overview_load(struct overview *overview, struct ledger *ledger, int64_t id);
void overview_finish(struct overview *overview);

bool module_recovered(const struct module_view *module);
/* NULL if the run has no module of that name. */
const struct module_view *overview_find(const struct overview *overview, const char *name);
/* The prerequisites that keep a blocked module from running. The caller frees the items. */
struct strings overview_blockers(const struct overview *overview, const struct module_view *module);
/* The same as "a, b and 3 more". The caller frees it. */
NEVER_NULL char *overview_word_blockers(const struct overview *overview,
                                        const struct module_view *module);
/* "3 succeeded (1 reused), 1 failed". */
void overview_word_counts(const struct overview *overview, struct buf *out);

#endif
