/* Runs attempts on this machine. */
#ifndef RUNNER_LOCAL_H
#define RUNNER_LOCAL_H

#include "proc/spawn.h"
#include "runner/runner.h"

/* Where a command's standard streams lead. */
struct wiring {
    /* Sets them in spawn; again is set for a validator. The runner closes those above 2. */
    bool (*connect)(struct wiring *wiring, struct job *job, bool again, struct spawn *spawn,
                    struct errors *errors);
    /* The attempt is over. Fills in its tails unless it succeeded. */
    void (*collect)(struct wiring *wiring, struct job *job);
    const char *const *argv; /* if not NULL, runs in place of the module's command */
};

/* Without a wiring, stdin is /dev/null and the rest goes to the job's log files. */
struct runner *local_create(const struct plan_file *plan, const char *folder,
                            struct wiring *wiring);

#endif
