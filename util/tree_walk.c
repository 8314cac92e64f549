/* Walks, measures and removes trees of files. */
#include "util/tree_walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A folder whose relative path is longer than this is opened, and paths start anew from it. */
#define RELATIVE_MAX (PATH_MAX / 2)

struct tree_level {
    struct dirent **entries;
    int count, next;
    size_t path_length, name_offset; /* of the folder itself */
    int fd;                          /* what its entries are relative to */
    size_t relative_offset;          /* where in the path their relative part starts */
    bool owns_fd;
};

/* Sets the fields that describe the current entry, which lies in the innermost open folder. */
static void point_at(struct tree_walk *walk, size_t name_offset)
{
    walk->name = walk->path.data + name_offset;
    walk->fd = AT_FDCWD;
    walk->relative = walk->path.data;
    if (walk->levels.count) {
        walk->fd = array_last(&walk->levels).fd;
        walk->relative += array_last(&walk->levels).relative_offset;
    }
}

void tree_walk_init(struct tree_walk *walk, const char *path)
{
    *walk = (struct tree_walk){0};
    buf_reserve(&walk->path, strlen(path));
    buf_puts(&walk->path, path);
    point_at(walk, 0);
}

static void drop_level(struct tree_walk *walk)
{
    struct tree_level *level = &array_last(&walk->levels);

    for (int i = 0; i < level->count; i++)
        free(level->entries[i]);
    free(level->entries);
    if (level->owns_fd)
        close(level->fd);
    walk->levels.count--;
}

void tree_walk_finish(struct tree_walk *walk)
{
    while (walk->levels.count)
        drop_level(walk);
    free(walk->levels.items);
    buf_finish(&walk->path);
}

static int is_real_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

bool tree_walk_enter(struct tree_walk *walk)
{
    struct tree_level level = {
        .path_length = walk->path.length,
        .name_offset = walk->name - walk->path.data,
        .fd = walk->fd,
        .relative_offset = walk->relative - walk->path.data,
    };

    if (strlen(walk->relative) > RELATIVE_MAX) {
        level.fd = openat(walk->fd, walk->relative, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (level.fd < 0)
            return false;
        level.owns_fd = true;
        level.relative_offset = walk->path.length + 1;
    }
    level.count = scandirat(walk->fd, walk->relative, &level.entries, is_real_entry, by_name);
    array_push(&walk->levels, level);
    if (level.count < 0) {
        int cause = errno;

        drop_level(walk);
        errno = cause;
    }
    return level.count >= 0;
}

enum tree_step tree_walk_next(struct tree_walk *walk)
{
    struct tree_level *level;
    size_t name_offset;

    if (!walk->levels.count)
        return TREE_END;
    level = &array_last(&walk->levels);
    buf_resize(&walk->path, level->path_length);
    if (level->next == level->count) {
        name_offset = level->name_offset;
        drop_level(walk);
        point_at(walk, name_offset);
        return TREE_LEAVE;
    }
    buf_putc(&walk->path, '/');
    buf_puts(&walk->path, level->entries[level->next++]->d_name);
    point_at(walk, level->path_length + 1);
    return TREE_ENTRY;
}

static bool remove_folder(const struct tree_walk *walk)
{
    return unlinkat(walk->fd, walk->relative, AT_REMOVEDIR) == 0;
}

/*
 * A bind mount has the device number of the folder around it, so stat(2) cannot show it. But
 * rmdir(2) says EBUSY for a mount point before it says ENOTEMPTY, so only the latter is entered.
 */
static bool remove_or_enter(struct tree_walk *walk)
{
    if (unlinkat(walk->fd, walk->relative, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR && errno != EPERM)
        return false;
    if (remove_folder(walk))
        return true;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return false;
    fchmodat(walk->fd, walk->relative, 0700, 0); /* some tools leave their folders read-only */
    return tree_walk_enter(walk);
}

bool tree_remove(const char *path)
{
    struct tree_walk walk;
    int cause = 0;

    tree_walk_init(&walk, path);
    for (enum tree_step step = TREE_ENTRY; step != TREE_END; step = tree_walk_next(&walk)) {
        bool ok = step == TREE_ENTRY ? remove_or_enter(&walk) : remove_folder(&walk);

        if (!ok && !cause)
            cause = errno;
    }
    tree_walk_finish(&walk);
    errno = cause;
    return !cause;
}

int64_t tree_size(const char *path)
{
    struct tree_walk walk;
    int64_t size = 0;
    dev_t device = 0;

    tree_walk_init(&walk, path);
    for (enum tree_step step = TREE_ENTRY; step != TREE_END; step = tree_walk_next(&walk)) {
        struct stat info;

        if (step == TREE_LEAVE || fstatat(walk.fd, walk.relative, &info, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!walk.levels.count)
            device = info.st_dev;
        if (S_ISREG(info.st_mode))
            size += info.st_size;
        else if (S_ISDIR(info.st_mode) && info.st_dev == device)
            tree_walk_enter(&walk);
    }
    tree_walk_finish(&walk);
    return size;
}
