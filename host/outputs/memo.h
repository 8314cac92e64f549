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

/* Takes memos laid end to end, at any alignment. */
void memo_learn(const void *memos, size_t size);
/* Sets memo->content if the identity is known. */
bool memo_recall(struct memo *memo);

#endif
