#include "run/state.h"

#include "outputs/aside.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_TRIES 12

static char *user_folder(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

    if (state && *state == '/')
        return path_join(state, "mulligan");
    return path_join(home && *home == '/' ? home : "/nonexistent", ".local/state/mulligan");
}

void state_init(struct state *state, const char *plan, const char *root)
{
    *state = (struct state){.plan_lock = -1, .beside_plan = plan && !root};
    if (plan) {
        char *parent = root ? xstrdup(root) : path_beside(plan, STATE_NAME);

        state->shown = path_join(parent, path_base(plan));
        state->plan = path_absolute(plan);
        free(parent);
    } else {
        state->shown = root ? xstrdup(root) : user_folder();
    }
    state->path = path_absolute(state->shown);
}

void state_finish(struct state *state)
{
    ledger_close(state->ledger);
    if (state->path)
        file_close(&state->plan_lock);
    free(state->path);
    free(state->shown);
    free(state->plan);
    *state = (struct state){0};
}

bool state_has_ledger(const struct state *state)
{
    char *path = path_join(state->path, LEDGER_NAME);
    bool has = access(path, F_OK) == 0 || errno != ENOENT;

    free(path);
    return has;
}

bool state_open_to_read(struct state *state, struct errors *errors)
{
    state->ledger = state_has_ledger(state) ? ledger_open(state->path, LEDGER_READ, errors)
                                            : ledger_open_scratch();
    return state->ledger != NULL;
}

/*
 * The lock is on the plan's folder, at an offset that stands for its name, so it holds whatever
 * --state says and however the file is replaced, and it dies with us. A folder can only be locked
 * for reading: we take that, and give way if anyone else has it too.
 */
static bool lock_plan(struct state *state)
{
    char *folder = path_folder(state->plan), *real = realpath(state->plan, NULL);
    off_t at = (off_t)(hash_text(0, path_base(real ? real : state->plan)) >> 34);

    state->plan_lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(folder);
    free(real);
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        struct flock ours = {.l_type = F_RDLCK, .l_start = at, .l_len = 1}, rival = ours;

        rival.l_type = F_WRLCK;
        if (fcntl(state->plan_lock, F_OFD_SETLK, &ours) != 0 ||
            fcntl(state->plan_lock, F_OFD_GETLK, &rival) != 0 || rival.l_type == F_UNLCK)
            return true;
        ours.l_type = F_UNLCK;
        fcntl(state->plan_lock, F_OFD_SETLK, &ours);
        clock_sleep(5 + arc4random_uniform(20));
    }
    return false;
}

/* The raw logs in it are not masked. */
static void keep_out_of_git(const struct state *state)
{
    char *path = path_beside(state->path, ".gitignore");
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd >= 0)
        file_write_all(fd, "*\n", 2);
    file_close(&fd);
    free(path);
}

bool state_open_to_write(struct state *state, bool *busy, struct errors *errors)
{
    *busy = state->plan && !lock_plan(state);
    if (*busy)
        return errors_add(errors, "mulligan: %s is already running; see \"mulligan status\"",
                          state->plan);
    if (!folder_make(state->path, 0700))
        return errors_add(errors, "mulligan: cannot create the state folder %s: %m%s", state->shown,
                          state->plan ? "; --state moves it" : "");
    if (state->beside_plan)
        keep_out_of_git(state);
    state->ledger = ledger_open(state->path, state->plan ? LEDGER_WRITE : LEDGER_SHARE, errors);
    *busy = state->ledger && state->plan && !ledger_lock(state->ledger, 0);
    if (*busy)
        return errors_add(errors, "mulligan: a plan is already running with the state folder %s",
                          state->shown);
    return state->ledger != NULL;
}
