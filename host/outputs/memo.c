#include "outputs/memo.h"

#include "util/arena.h"
#include "util/table.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(const struct memo *) known;
static struct table by_identity;
static struct arena arena;

void memo_learn(const void *memos, size_t size)
{
    pthread_mutex_lock(&lock);
    for (const char *at = memos; size >= sizeof(struct memo);
         at += sizeof(struct memo), size -= sizeof(struct memo)) {
        if (table_get(&by_identity, at, sizeof(struct digest)) != NOWHERE)
            continue;
        array_push(&known, arena_copy(&arena, at, sizeof(struct memo)));
        table_put(&by_identity, array_last(&known), sizeof(struct digest), known.count - 1);
    }
    pthread_mutex_unlock(&lock);
}

bool memo_recall(struct memo *memo)
{
    uint32_t index;

    pthread_mutex_lock(&lock);
    index = table_get(&by_identity, &memo->identity, sizeof memo->identity);
    if (index != NOWHERE)
        *memo = *known.items[index];
    pthread_mutex_unlock(&lock);
    return index != NOWHERE;
}
