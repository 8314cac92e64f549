/* exec's waits between attempts: its own delays, and its turn at a server that is in trouble. */
#ifndef EXEC_TURNS_H
#define EXEC_TURNS_H

#include "attempt/attempt.h"
#include "exec/shared_servers.h"

/* Names the server that has given an attempt its turn. An exec within it needs none there. */
#define TURN_VARIABLE "MULLIGAN_PROBE"

struct turns {
    struct series *series;
    struct shared_servers shared;
    char *stand_in; /* for a server that has no name */
    int64_t delay_until_ms;
    const char *turn_at; /* the server that has given the attempt a turn, or NULL */
};

/* subject is the command, masked. */
void turns_init(struct turns *turns, struct series *series, const char *state_folder,
                const char *subject);
void turns_finish(struct turns *turns);

/* The next attempt starts no sooner, unless the delay ends with an outage. */
void turns_delay(struct turns *turns, int64_t delay_ms);
/* Returns 0 if the attempt starts now, or else when to ask again, on clock_ms(). */
int64_t turns_ask(struct turns *turns);

void turns_note_success(struct turns *turns);
/* Once the chain has answered. It sets hearing->wait. */
void turns_note_failure(struct turns *turns, struct hearing *hearing);

#endif
