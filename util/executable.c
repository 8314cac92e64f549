/* Tests files, and walks along a PATH. */
#include "util/executable.h"

#include "util/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool executable_exists(const char *path)
{
    struct stat info;

    return access(path, X_OK) == 0 && stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

bool executable_is_script(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char start[2] = "";
    bool found = fd >= 0 && read(fd, start, sizeof start) == sizeof start &&
                 memcmp(start, "#!", sizeof start) == 0;

    file_close(&fd);
    return found;
}

char *executable_search(const char *name, const char *path_list,
                        bool (*accepts)(const void *data, const char *path), const void *data)
{
    struct buf path = {0};

    for (const char *at = path_list ? path_list : DEFAULT_PATH;; at++) {
        size_t length = strcspn(at, ":");

        buf_resize(&path, 0);
        buf_add(&path, at, length);
        buf_puts(&path, length ? "/" : "./");
        buf_puts(&path, name);
        if (accepts(data, path.data))
            return buf_take(&path);
        at += length;
        if (!*at)
            break;
    }
    buf_finish(&path);
    return NULL;
}

static bool accept_executable(const void *data, const char *path)
{
    (void)data;
    return executable_exists(path);
}

char *executable_find(const char *name, const char *path_list)
{
    if (strchr(name, '/'))
        return xstrdup(name);
    return executable_search(name, path_list, accept_executable, NULL);
}
