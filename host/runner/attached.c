#include "runner/attached.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool connect_streams(struct wiring *wiring, struct spawn *spawn, struct errors *errors)
{
    struct attached *attached = (struct attached *)wiring;

    spawn->joined = true;
    spawn->in = feed_begin(&attached->feed);
    if (spawn->in < 0)
        return errors_add(errors, "mulligan: cannot give the command its standard input: %m");
    /* Never a terminal: a pager would read its keys from it, and none are typed there. */
    spawn->err = relay_begin(&attached->err, false);
    if (spawn->err >= 0)
        spawn->out =
            attached->merged ? spawn->err : relay_begin(&attached->out, attached->on_terminal);
    return spawn->out >= 0 ||
           errors_add(errors, "mulligan: cannot make a pipe for the command: %m");
}

static void collect(struct wiring *wiring, struct job *job)
{
    struct attached *attached = (struct attached *)wiring;

    feed_end(&attached->feed);
    relay_end(&attached->out, &job->ending.out);
    relay_end(&attached->err, &job->ending.err);
}

static bool is_one_place(int a, int b)
{
    struct stat first, second;

    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

void attached_init(struct attached *attached, const char *const *argv, bool repeated)
{
    *attached =
        (struct attached){{connect_streams, collect, argv}, .on_terminal = isatty(STDOUT_FILENO)};
    attached->merged = !attached->on_terminal && is_one_place(STDOUT_FILENO, STDERR_FILENO);
    feed_init(&attached->feed, repeated);
    relay_init(&attached->out, STDOUT_FILENO, !attached->on_terminal);
    relay_init(&attached->err, STDERR_FILENO, false);
}

void attached_release(struct attached *attached, int fd)
{
    /* Part of it is worse than none. */
    relay_release(&attached->out, attached->out.error ? STDERR_FILENO : fd);
}

bool attached_finish(struct attached *attached, struct errors *errors)
{
    int error = attached->merged ? attached->err.error : attached->out.error;

    feed_finish(&attached->feed);
    relay_finish(&attached->out);
    relay_finish(&attached->err);
    return !error ||
           errors_add(errors, "mulligan: cannot %s the command's output: %s",
                      attached->out.held && !attached->merged ? "keep or pass on" : "pass on",
                      strerror(error));
}
