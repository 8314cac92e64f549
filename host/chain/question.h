/* One failure on its way down a chain. All zeros is an idle question; it can be put many times. */
#ifndef CHAIN_QUESTION_H
#define CHAIN_QUESTION_H

#include "chain/chain.h"

#define REASON_MAX 500 /* characters */

struct question {
    /* Set before it is put, and left alone until there is a verdict. */
    struct chain *chain;
    const struct mulligan_failure *failure;
    struct history *history;
    size_t seen;       /* how much of the history is shown */
    callback *decided; /* may be NULL */
    void *data;

    struct verdict verdict; /* lasts until the question is put again */
    bool open;
    int64_t asked_us;
    string_array text;
};

/* Returns true if the verdict is there already; else decided() follows, from the loop. */
bool question_put(struct question *question);
/* Puts it and waits. Returns false if a signal came first. */
bool question_settle(struct question *question);
void question_abandon(struct question *question);
void question_finish(struct question *question);

#endif
