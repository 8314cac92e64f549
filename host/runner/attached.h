/* The wiring of exec: a command on our own terminal and standard streams. */
#ifndef RUNNER_ATTACHED_H
#define RUNNER_ATTACHED_H

#include "runner/feed.h"
#include "runner/relay.h"
#include "runner/wiring.h"

struct attached {
    struct wiring wiring;
    struct feed feed;
    struct relay out, err;
    bool on_terminal; /* stdout is one */
    bool merged; /* both lead to one file or pipe, so they share a stream and keep their order */
};

/* argv may be NULL. repeated: there may be more than one attempt. */
void attached_init(struct attached *attached, const char *const *argv, bool repeated);
/* Writes the held stdout of the attempt that has just ended to stdout or stderr. */
void attached_release(struct attached *attached, int fd);
/* Returns false if some of the command's output was lost. */
bool attached_finish(struct attached *attached, struct errors *errors);

#endif
