#include "runner/wiring.h"

#include "runner/relay.h"

#include <string.h>

struct logs {
    struct wiring wiring;
    const struct job *job;
    struct relay out, err;
};

static bool connect_logs(struct wiring *wiring, struct spawn *spawn, struct errors *errors)
{
    struct logs *logs = (struct logs *)wiring;

    spawn->in = SPAWN_NULL;
    spawn->out = relay_begin(&logs->out, false);
    spawn->err = spawn->out < 0 ? -1 : relay_begin(&logs->err, false);
    return spawn->err >= 0 ||
           errors_add(errors, "mulligan: cannot make a pipe for %s: %m", logs->job->module);
}

static void collect_log(struct relay *relay, struct tail *tail, struct job *job)
{
    relay_end(relay, tail);
    if (relay->error && !job->trouble)
        job->trouble =
            xasprintf("cannot write the log %s: %s", relay->path, strerror(relay->error));
    relay_finish(relay);
}

static void collect_logs(struct wiring *wiring, struct job *job)
{
    struct logs *logs = (struct logs *)wiring;

    collect_log(&logs->out, &job->ending.out, job);
    collect_log(&logs->err, &job->ending.err, job);
    free(logs);
}

struct wiring *wiring_to_logs(const struct job *job)
{
    struct logs *logs = xcalloc(1, sizeof *logs);

    *logs = (struct logs){{connect_logs, collect_logs}, job};
    relay_init_file(&logs->out, job_file(job, "out"));
    relay_init_file(&logs->err, job_file(job, "err"));
    return &logs->wiring;
}
