/* Digests of files that were read before, by what stat(2) said of them. Any thread may call. */
#ifndef OUTPUTS_MEMO_H
#define OUTPUTS_MEMO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* XXH3-128. */
struct digest {
    uint64_t low, high;
};

struct memo {
    struct digest identity; /* of path, inode, size and times */
    struct digest content;
};

/* Most modules have only a few, and are spared the table that the whole process shares. */
struct few_memos {
    struct memo items[4];
    size_t count;
};

/* Takes a module's memos, laid end to end at any alignment: into few if they fit, else the table.
 */
void memo_load(struct few_memos *few, const void *memos, size_t size);
void memo_learn(const struct memo *memo);
/* Sets memo->content if the identity is among the few, which may be NULL, or in the table. */
bool memo_recall(const struct few_memos *few, struct memo *memo);

#endif
