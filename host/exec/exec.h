/* Runs one command under a chain, on our own standard streams, until it is over for good. */
#ifndef EXEC_EXEC_H
#define EXEC_EXEC_H

#include "chain/chain.h"
#include "config/plan_file.h"

/* The statuses of timeout(1). */
enum { EXEC_TIMED_OUT = 124, EXEC_HOST_FAILED = 125 };

/* Nothing in it is owned. */
struct exec_request {
    struct module_spec spec; /* its name, its limits, and in run the command as a shell takes it */
    const char *const *argv; /* runs in place of that text; or NULL */
    const char *title;       /* for lists, or NULL for one made from the command */
    struct chain *chain;
    const char *state_folder;
    int64_t grace_ms; /* or MULLIGAN_UNSET */
    bool stream;
};

/* Takes the signals that are passed on to a command. Call it early: they would end us otherwise. */
bool exec_take_signals(struct errors *errors);

/* The journal must be open. This closes the event sinks, and returns the status to exit with. */
int exec_run(const struct exec_request *request, struct errors *errors);

#endif
