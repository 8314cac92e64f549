/* Many small allocations that are freed together. All zeros is an empty arena. */
#ifndef UTIL_ARENA_H
#define UTIL_ARENA_H

#include "util/alloc.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* Aligned for pointers and 64-bit numbers. With NULL data, the bytes are not set. */
NEVER_NULL void *arena_copy(struct arena *arena, const void *data, size_t size);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *text);
/* Copies the items of anything that has items and count. */
#define arena_copy_array(arena, array) \
    arena_copy(arena, (array)->items, (array)->count * sizeof *(array)->items)
/* Empties it, and keeps its memory if that is little. */
void arena_reset(struct arena *arena);
void arena_finish(struct arena *arena);

#endif
