/* Where the standard streams of a local command lead. */
#ifndef RUNNER_WIRING_H
#define RUNNER_WIRING_H

#include "proc/spawn.h"
#include "runner/runner.h"

struct wiring {
    /* Sets them in spawn. They stay open until collect(), for a validator to use too. */
    bool (*connect)(struct wiring *wiring, struct spawn *spawn, struct errors *errors);
    /* The attempt is over, or could not be connected. Fills in its tails. */
    void (*collect)(struct wiring *wiring, struct job *job);
    const char *const *argv; /* if not NULL, runs in place of the module's command */
};

/*
 * For one job, and gone after collect(): stdin is /dev/null, and the rest goes to its log files.
 * It goes through pipes, because "> /dev/stderr" would truncate a file that the command held
 * itself, and because a stream that stays empty then costs no file.
 */
struct wiring *wiring_to_logs(const struct job *job);

#endif
