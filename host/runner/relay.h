/* Carries one output stream of a command to ours, at once or held back, and keeps its tail. */
#ifndef RUNNER_RELAY_H
#define RUNNER_RELAY_H

#include "model/attempt.h"
#include "proc/loop.h"

struct relay {
    int target; /* our descriptor */
    bool held;  /* spooled to disk until relay_release() */
    int source; /* our end of the command's stream, or -1 */
    int spool;
    struct tail tail;
    struct watch watch;
    int error; /* errno, once bytes could not be kept or delivered */
};

void relay_init(struct relay *relay, int target, bool held);
/* The descriptor for an attempt to write to, which the caller closes; -1 with errno. */
int relay_begin(struct relay *relay, bool as_terminal);
/* Reads what the attempt has written, and hands its tail over. */
void relay_end(struct relay *relay, struct tail *tail);
/* Writes what is held to a descriptor, and forgets it. */
void relay_release(struct relay *relay, int fd);
/* Processes that still hold the stream keep it after we are gone. */
void relay_finish(struct relay *relay);

#endif
