/*
 * Gives every attempt the same standard input, and takes from ours only what a command has read.
 *
 * A file is wound back. A pipe or socket is peeked at, a page at a time, into a pipe that holds
 * one page; when the command has emptied that, the same bytes are taken for good and kept on disk
 * for the next attempt.
 */
#ifndef RUNNER_FEED_H
#define RUNNER_FEED_H

#include "proc/loop.h"

#include <sys/types.h>

struct feed {
    enum { FEED_DIRECT, FEED_FILE, FEED_PIPE, FEED_SOCKET } kind;
    off_t start; /* of a file */
    int spool;   /* what has been taken, or -1 */
    off_t taken, given;
    int ends[2]; /* of the command's pipe */
    int lent;    /* bytes in that pipe which are still in ours too */
    struct watch watch;
    struct timer timer;
    int error; /* errno, once the input could not be kept */
};

/* With only one attempt there is nothing to do. */
void feed_init(struct feed *feed, bool repeated);
/* The descriptor for an attempt to read, until feed_end(); -1 with errno. */
int feed_begin(struct feed *feed);
void feed_end(struct feed *feed);
void feed_finish(struct feed *feed);

#endif
