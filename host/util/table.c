#include "util/table.h"

#include "util/hash.h"

#include <string.h>

struct table_slot {
    const void *key; /* NULL in a free slot */
    uint32_t size, hash, index;
};

static struct table_slot *probe(const struct table *table, const struct table_slot *wanted)
{
    for (size_t at = wanted->hash;; at++) {
        struct table_slot *slot = &table->slots[at & (table->room - 1)];

        if (!slot->key || (slot->hash == wanted->hash && slot->size == wanted->size &&
                           memcmp(slot->key, wanted->key, wanted->size) == 0))
            return slot;
    }
}

uint32_t table_get(const struct table *table, const void *key, size_t size)
{
    const struct table_slot *slot;

    if (!table->count)
        return NOWHERE;
    slot = probe(table, &(struct table_slot){key, size, XXH3_64bits(key, size)});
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
    struct table_slot wanted = {key, size, XXH3_64bits(key, size), index}, *slot;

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
