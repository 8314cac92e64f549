#include "proc/spawn.h"

#include "proc/brood.h"
#include "proc/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int null_device(void)
{
    static int fd = -1;

    if (fd < 0)
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    return fd;
}

pid_t spawn_start(const struct spawn *spawn)
{
    const int streams[] = {spawn->in, spawn->out, spawn->err};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t reset;
    pid_t pid = -1;
    int cause = 0;

    if (null_device() < 0)
        return -1;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3 && !cause; i++)
        if (streams[i] != i)
            cause = posix_spawn_file_actions_adddup2(
                &actions, streams[i] == SPAWN_NULL ? null_device() : streams[i], i);
    if (spawn->channel && !cause)
        cause = posix_spawn_file_actions_adddup2(&actions, spawn->channel, 3);
    if (spawn->channel && !cause)
        cause = posix_spawn_file_actions_addclosefrom_np(&actions, 4);

    sigfillset(&reset);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, loop_first_mask());
    posix_spawnattr_setsigdefault(&attributes, &reset);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK |
                                 (spawn->joined ? 0 : POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF));
    if (!cause) {
        brood_wear(spawn->tag);
        cause = posix_spawn(&pid, spawn->program, &actions, &attributes, (char **)spawn->argv,
                            (char **)spawn->env);
        brood_wear(0);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = cause;
    return cause ? -1 : pid;
}

char *spawn_find(const char *name, const char *path_list)
{
    struct buf path = {0};
    struct stat info;

    if (strchr(name, '/'))
        return xstrdup(name);
    for (const char *at = path_list ? path_list : "/usr/local/bin:/usr/bin:/bin";; at++) {
        size_t length = strcspn(at, ":");

        buf_resize(&path, 0);
        buf_add(&path, at, length);
        buf_puts(&path, length ? "/" : "./");
        buf_puts(&path, name);
        if (access(path.data, X_OK) == 0 && stat(path.data, &info) == 0 && S_ISREG(info.st_mode))
            return buf_take(&path);
        at += length;
        if (!*at)
            break;
    }
    buf_finish(&path);
    return NULL;
}
