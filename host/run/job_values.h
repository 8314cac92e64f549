/* The variables and inputs of one attempt, and the lists that it reads. For this folder only. */
#ifndef RUN_JOB_VALUES_H
#define RUN_JOB_VALUES_H

#include "plan/mentions.h"
#include "run/context.h"

/* All zeros is an empty one. */
struct job_values {
    ARRAY(struct variable) variables;        /* the names are borrowed, and the values owned */
    ARRAY(const char *) inputs, input_lists; /* as struct job has them; the paths are borrowed */
};

/* log is the path of the attempt's logs, without an ending. The lists are written beside them. */
bool job_values_make(struct job_values *values, const struct run_context *context, uint32_t id,
                     const struct mentions *mentions, const char *log);
void job_values_finish(struct job_values *values);

/* A module's columns, params and context, and then the environment. All zeros but the first two. */
struct module_values {
    const struct plan *plan;
    uint32_t id;
    struct buf scratch;
};

/* It lasts as long as the values, whose scratch the caller then finishes. */
struct variable_source module_values_source(struct module_values *values);

#endif
