/* Indexes a list of words when it is first asked. */
#include "util/word_list.h"

#include <string.h>

static void index_words(struct word_list *list)
{
    for (const char *at = list->words; *at;) {
        size_t length = strcspn(at, " ");

        table_put(&list->index, at, length, 0);
        at += length + (at[length] == ' ');
    }
}

bool word_list_has(struct word_list *list, const char *word, size_t length)
{
    if (!list->index.count)
        index_words(list);
    return table_get(&list->index, word, length) != NOWHERE;
}
