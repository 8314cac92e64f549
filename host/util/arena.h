/* Many small allocations that are freed together. All zeros is an empty arena. */
#ifndef UTIL_ARENA_H
#define UTIL_ARENA_H

#include "util/alloc.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* Aligned for pointers and 64-bit numbers. */
NEVER_NULL void *arena_copy(struct arena *arena, const void *data, size_t size);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *text);
void arena_finish(struct arena *arena);

#endif
