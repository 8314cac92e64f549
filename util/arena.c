/* Hands out memory from large blocks, which are freed together. */
#include "util/arena.h"

#include <string.h>

#define BLOCK_SIZE 65000

struct arena_block {
    struct arena_block *older; /* its bytes follow */
};

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    size_t taken = (size + 7) & ~(size_t)7;
    char *copy;

    if (!arena->next || taken > arena->left) {
        size_t room = MAX(taken, BLOCK_SIZE);
        struct arena_block *block = xreallocarray(NULL, 1, sizeof *block + room);

        block->older = arena->blocks;
        arena->blocks = block;
        arena->next = (char *)(block + 1);
        arena->left = room;
    }
    copy = arena->next;
    arena->next += taken;
    arena->left -= taken;
    if (data)
        memcpy(copy, data, size);
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1);
}

void arena_reset(struct arena *arena)
{
    struct arena_block *only = arena->blocks;

    if (!only || only->older) {
        arena_finish(arena);
        return;
    }
    arena->left += arena->next - (char *)(only + 1);
    arena->next = (char *)(only + 1);
}

void arena_finish(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;

        arena->blocks = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
