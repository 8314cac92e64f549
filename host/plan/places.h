/* The paths that a plan names, as one tree with symlinks resolved, so that overlaps show. */
#ifndef PLAN_PLACES_H
#define PLAN_PLACES_H

#include "util/arena.h"
#include "util/buf.h"
#include "util/table.h"

#include <stdbool.h>
#include <sys/types.h>

struct place {
    const char *name;
    const char *link; /* its text, if it is a symlink */
    uint32_t parent;
    uint32_t maker;          /* the module whose output it is, or NOWHERE */
    uint32_t holds;          /* a module with an output beneath or behind it, or NOWHERE */
    uint32_t child, sibling; /* lists the places on the way to outputs */
    uint32_t join;           /* stands for all the makers beneath it, once an input asks */
    mode_t mode;             /* once examined; 0 if nothing is there */
    bool examined;
    bool read_within; /* it is the input of a module with an output beneath it */
};

struct places {
    ARRAY(struct place) all;
    struct table by_name; /* parent, then name */
    struct arena arena;
    uint32_t home;     /* the plan's folder */
    index_array links; /* the symlinks that the last walk followed */
};

void places_init(struct places *places, const char *real_folder);
void places_finish(struct places *places);

/* Where a path leads, following its last symlink too. An output is never followed. */
uint32_t places_resolve(struct places *places, const char *path);

/* Appends its real path. */
void places_spell(const struct places *places, uint32_t index, struct buf *path);

/* Makes a path a module's output. Returns NOWHERE, or the module whose output it overlaps. */
uint32_t places_claim(struct places *places, const char *path, uint32_t module);

/* The module whose output is or holds a place, or NOWHERE. */
uint32_t places_maker(const struct places *places, uint32_t place);

/* Adds the modules whose outputs lie beneath a place. */
void places_makers_beneath(const struct places *places, uint32_t place, index_array *makers);

#endif
