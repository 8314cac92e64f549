/* Chooses a state folder. One under --state has a note that says whose it is. */
#include "project/state_folder.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/hash.h"
#include "util/path.h"

#define OWNER_NAME "owner"

static const char *home_folder(void)
{
    const char *home = getenv("HOME");
    const struct passwd *user;

    if (home && *home == '/')
        return home;
    user = getpwuid(getuid());
    return user ? user->pw_dir : "/dev/null"; /* no folder can be made in that */
}

char *state_folder_of_user(void)
{
    const char *chosen = getenv("MULLIGAN_STATE"), *states = getenv("XDG_STATE_HOME");

    if (chosen && *chosen)
        return xstrdup(chosen);
    if (states && *states == '/')
        return path_join(states, "mulligan");
    return path_join(home_folder(), ".local/state/mulligan");
}

/* The owner's note has the plan_id of the last run and its plan's folder. Returns that, in note. */
static const char *read_owner(const char *path, struct buf *note, uint32_t *plan_id)
{
    char *name = path_join(path, OWNER_NAME), *folder;

    file_read(name, PATH_MAX + 16, note);
    free(name);
    *plan_id = strtoul(buf_text(note), &folder, 16);
    return folder + (*folder == ' ');
}

/* Whether a state folder serves a plan of the same name in another folder, which still exists. */
static bool is_taken(const char *path, const char *folder)
{
    struct buf note = {0};
    uint32_t plan_id;
    const char *owner = read_owner(path, &note, &plan_id);
    bool taken = strcmp(owner, folder) != 0 && access(owner, F_OK) == 0;

    buf_finish(&note);
    return taken;
}

/* Most plans are called plan.ini. The first gets that name, and the others add a hash to it. */
char *state_folder_under(const char *root, const char *plan)
{
    char *plain = path_join(root, path_base(plan)), *folder = path_real_folder(plan), *own;
    bool apart;

    if (!folder)
        return plain;
    own = xasprintf("%s-%08x", plain, (uint32_t)hash_text(0, folder));
    apart = access(own, F_OK) == 0;
    if (!apart && access(plan, F_OK) == 0)
        apart = is_taken(plain, folder);
    free(apart ? plain : own);
    free(folder);
    return apart ? own : plain;
}

static void write_owner(const char *path, uint32_t plan_id, const char *folder)
{
    char *name = path_join(path, OWNER_NAME);
    int fd = file_create(name);

    if (fd >= 0)
        dprintf(fd, "%08x %s", plan_id, folder);
    file_close(&fd);
    free(name);
}

uint32_t state_folder_claim(const char *path, const char *plan, uint32_t plan_id)
{
    char *folder = path_real_folder(plan);
    struct buf note = {0};
    uint32_t earlier_id = 0;

    if (folder && access(plan, F_OK) == 0) {
        if (strcmp(read_owner(path, &note, &earlier_id), folder) != 0)
            earlier_id = 0;
        if (earlier_id != plan_id)
            write_owner(path, plan_id, folder);
    }
    buf_finish(&note);
    free(folder);
    return earlier_id;
}
