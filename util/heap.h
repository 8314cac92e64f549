/* A queue that gives the lowest key first, and among equal keys the lowest index. */
#ifndef UTIL_HEAP_H
#define UTIL_HEAP_H

#include "util/array.h"

struct heap_item {
    int64_t key;
    uint32_t index;
};

/* items[0] is the first; free(items) ends it. */
typedef ARRAY(struct heap_item) heap;

void heap_push(heap *queue, int64_t key, uint32_t index);
/* The queue must not be empty. */
uint32_t heap_pop(heap *queue);

#endif
