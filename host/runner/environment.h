/* What commands see: the host's environment, the plan's context, and what names the attempt. */
#ifndef RUNNER_ENVIRONMENT_H
#define RUNNER_ENVIRONMENT_H

#include "runner/runner.h"

struct environment {
    string_array entries; /* ends in NULL */
    size_t shared;        /* those after these are the last job's own */
    size_t shadowed;      /* where a foreach variable stands in for a shared entry... */
    char *original;       /* ...which is this, or NULL */
};

/* folder becomes PWD unless it is NULL. */
void environment_init(struct environment *environment, const struct plan_file *plan,
                      const char *folder);
void environment_finish(struct environment *environment);

/* Lasts until the next call. */
const char *const *environment_for(struct environment *environment, const struct job *job);
/* NULL if it is not set. */
const char *environment_get(const char *const *entries, const char *name);

#endif
