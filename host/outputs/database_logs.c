/* Knows SQLite's files by their first bytes. */
#include "outputs/database_logs.h"

#include "util/file.h"
#include "util/path.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *ending;
    const char *start; /* of a log that has anything to apply; NULL for the index of one */
} logs[] = {
    {"-wal", "\x37\x7f\x06"}, {"-shm", NULL}, {"-journal", "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"}};

static bool starts_with(const char *path, const char *start)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char bytes[16] = "";
    bool starts = fd >= 0 && pread(fd, bytes, sizeof bytes, 0) > 0 &&
                  memcmp(bytes, start, strlen(start)) == 0;

    file_close(&fd);
    return starts;
}

void database_logs_name(string_array *paths, const char *database)
{
    for (size_t i = 0; i < LENGTH(logs); i++)
        array_push(paths, xasprintf("%s%s", database, logs[i].ending));
}

void database_logs_find(string_array *paths, const char *database)
{
    bool has_log = false;

    for (size_t i = 0; i < LENGTH(logs); i++) {
        char *path = xasprintf("%s%s", database, logs[i].ending);

        /* The index follows its log. */
        has_log = logs[i].start ? starts_with(path, logs[i].start) : has_log && path_exists(path);
        if (has_log)
            array_push(paths, path);
        else
            free(path);
    }
}
