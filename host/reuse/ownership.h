/* Whose is the file at an output path? mulligan moves only what the plan's own attempts made. */
#ifndef REUSE_OWNERSHIP_H
#define REUSE_OWNERSHIP_H

#include "reuse/reuse.h"

struct ownership {
    enum {
        OWNED_BY_NOBODY, /* nothing is there, or only empty folders */
        OWNED_BY_PLAN,
        OWNED_BY_OTHERS,
    } owner;
    bool has_digest; /* the plan can make it again, if it still has this digest */
    struct digest digest;
    bool is_unfinished; /* it is no result */
};

/* recorded has the parts of the module's own record. */
struct ownership ownership_of(struct reuse *reuse, uint32_t id, const part_array *recorded,
                              const char *output);

/* Whether the command line lets a module's foreign outputs be set aside or taken over. */
bool ownership_is_waived(const struct reuse *reuse, uint32_t id);

/*
 * Before anything starts: reports the foreign files at the outputs of the selected modules, and
 * the outputs that --adopt cannot find. Returns whether there are none.
 */
bool ownership_check_all(struct reuse *reuse, struct errors *errors);

/* For one that turns up later. The caller frees it. */
char *ownership_refusal(const struct reuse *reuse, uint32_t id, const char *output);

#endif
