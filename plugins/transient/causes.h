/* What transient knows. */
#ifndef PLUGINS_TRANSIENT_CAUSES_H
#define PLUGINS_TRANSIENT_CAUSES_H

#include <mulligan/policy.h>

#include <stdbool.h>

struct cause {
    const char *name;            /* becomes the reason; NULL ends the table */
    enum mulligan_action action; /* MULLIGAN_DEFAULT: the output cannot tell, so look no further */
    const char *const *phrases;  /* as mulligan_says() takes them */
    bool loose; /* common words: they count only in the error itself, and yield to its cause */
};

/* The first row that a line matches is its cause. */
extern const struct cause causes[];

#endif
