/* A fixed set of words. Keep it in static storage; it is not for threads. */
#ifndef UTIL_WORD_LIST_H
#define UTIL_WORD_LIST_H

#include "util/table.h"

#include <stdbool.h>

struct word_list {
    const char *words;  /* with a blank between them */
    struct table index; /* made on first use */
};

bool word_list_has(struct word_list *list, const char *word, size_t length);

#endif
