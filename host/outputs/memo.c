#include "outputs/memo.h"

#include "util/arena.h"
#include "util/table.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(const struct memo *) known;
static struct table by_identity;
static struct arena arena;

static void learn(const char *at)
{
    if (table_get(&by_identity, at, sizeof(struct digest)) != NOWHERE)
        return;
    array_push(&known, arena_copy(&arena, at, sizeof(struct memo)));
    table_put(&by_identity, array_last(&known), sizeof(struct digest), known.count - 1);
}

void memo_learn(const struct memo *memo)
{
    pthread_mutex_lock(&lock);
    learn((const char *)memo);
    pthread_mutex_unlock(&lock);
}

void memo_load(struct few_memos *few, const void *memos, size_t size)
{
    size_t count = size / sizeof(struct memo);

    few->count = count <= LENGTH(few->items) ? count : 0;
    if (few->count) {
        memcpy(few->items, memos, count * sizeof(struct memo));
        return;
    }
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count; i++)
        learn((const char *)memos + i * sizeof(struct memo));
    pthread_mutex_unlock(&lock);
}

bool memo_recall(const struct few_memos *few, struct memo *memo)
{
    uint32_t index;

    for (size_t i = 0; few && i < few->count; i++) {
        if (memcmp(&few->items[i].identity, &memo->identity, sizeof memo->identity) == 0) {
            *memo = few->items[i];
            return true;
        }
    }
    pthread_mutex_lock(&lock);
    index = table_get(&by_identity, &memo->identity, sizeof memo->identity);
    if (index != NOWHERE)
        *memo = *known.items[index];
    pthread_mutex_unlock(&lock);
    return index != NOWHERE;
}
