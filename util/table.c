/* A hash table with open addressing and linear probing. */
#include "util/table.h"

#include "util/hash.h"

#include <stdbool.h>
#include <string.h>

struct table_slot {
    const void *key; /* NULL in a free slot */
    uint32_t size, hash, index;
};

static bool has_same_key(const struct table_slot *a, const struct table_slot *b)
{
    return a->hash == b->hash && a->size == b->size && memcmp(a->key, b->key, a->size) == 0;
}

/* The slot that has the key, or else the free one where it belongs. */
static struct table_slot *probe(const struct table *table, const struct table_slot *wanted)
{
    for (size_t at = wanted->hash;; at++) {
        struct table_slot *slot = &table->slots[at & (table->room - 1)];

        if (!slot->key || has_same_key(slot, wanted))
            return slot;
    }
}

uint32_t table_get(const struct table *table, const void *key, size_t size)
{
    struct table_slot wanted = {.key = key, .size = size};
    const struct table_slot *slot;

    if (!table->count)
        return NOWHERE;
    wanted.hash = XXH3_64bits(key, size);
    slot = probe(table, &wanted);
    return slot->key ? slot->index : NOWHERE;
}

uint32_t table_find(const struct table *table, const char *name)
{
    return table_get(table, name, strlen(name));
}

void table_reserve(struct table *table, size_t count)
{
    struct table old = *table;

    if (count * 4 < table->room * 3)
        return;
    for (table->room = 16; count * 4 >= table->room * 3;)
        table->room *= 2;
    table->slots = xcalloc(table->room, sizeof *table->slots);
    for (size_t i = 0; i < old.room; i++)
        if (old.slots[i].key)
            *probe(table, &old.slots[i]) = old.slots[i];
    free(old.slots);
}

uint32_t table_put(struct table *table, const void *key, size_t size, uint32_t index)
{
    struct table_slot wanted = {
        .key = key, .size = size, .hash = XXH3_64bits(key, size), .index = index};
    struct table_slot *slot;

    table_reserve(table, table->count + 1);
    slot = probe(table, &wanted);
    if (!slot->key) {
        *slot = wanted;
        table->count++;
    }
    return slot->index;
}

uint32_t table_add(struct table *table, const char *name, uint32_t index)
{
    return table_put(table, name, strlen(name), index);
}

void table_finish(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}
