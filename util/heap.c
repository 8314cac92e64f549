/* A binary heap in an array. */
#include "util/heap.h"

#include <stdbool.h>

static bool before(struct heap_item a, struct heap_item b)
{
    if (a.key != b.key)
        return a.key < b.key;
    return a.index < b.index;
}

void heap_push(heap *queue, int64_t key, uint32_t index)
{
    struct heap_item item = {.key = key, .index = index};
    size_t at = queue->count;

    array_push(queue, item);
    for (; at && before(item, queue->items[(at - 1) / 2]); at = (at - 1) / 2)
        queue->items[at] = queue->items[(at - 1) / 2];
    queue->items[at] = item;
}

uint32_t heap_pop(heap *queue)
{
    uint32_t first = queue->items[0].index;
    struct heap_item last = queue->items[--queue->count];
    size_t at = 0;

    for (size_t child = 1; child < queue->count; at = child, child = at * 2 + 1) {
        if (child + 1 < queue->count && before(queue->items[child + 1], queue->items[child]))
            child++;
        if (!before(queue->items[child], last))
            break;
        queue->items[at] = queue->items[child];
    }
    queue->items[at] = last;
    return first;
}
