#include "proc/machine.h"

#include "util/clock.h"
#include "util/file.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
#define FILE_MAX (1 << 20)
/* Attempts that start together share one reading of the counter. */
#define MARK_AGE_MS 100

/* What follows key in a file's text, up to the end of that line; NULL if absent, else owned. */
static char *read_field(const char *path, const char *key)
{
    struct buf text = {0};
    const char *at = file_read(path, FILE_MAX, &text) ? strstr(buf_text(&text), key) : NULL;
    char *field = at ? xstrndup(at + strlen(key), strcspn(at + strlen(key), "\n")) : NULL;

    buf_finish(&text);
    return field;
}

/* -1 where there is none. */
static int64_t read_number(const char *folder, const char *name, const char *key)
{
    char *path = path_join(folder, name), *field = read_field(path, key);
    int64_t number = field && *field >= '0' && *field <= '9' ? strtoll(field, NULL, 10) : -1;

    free(field);
    free(path);
    return number;
}

static char *own_cgroup(const char *mount, const char *controller)
{
    char *name = read_field("/proc/self/cgroup", controller);
    char *folder = xasprintf("%s%s", mount, name ? name : "");

    free(name);
    return folder;
}

/* The least of ceiling and the limits that a file holds in our cgroup and those above it. */
static int64_t least_limit(const char *mount, const char *controller, const char *name,
                           int64_t ceiling)
{
    char *folder = own_cgroup(mount, controller);

    while (strlen(folder) >= strlen(mount)) {
        int64_t limit = read_number(folder, name, "");
        char *above = path_folder(folder);

        if (limit > 0)
            ceiling = MIN(ceiling, limit);
        free(folder);
        folder = above;
    }
    free(folder);
    return ceiling;
}

int64_t machine_cpus(void)
{
    cpu_set_t set;

    if (sched_getaffinity(0, sizeof set, &set) == 0)
        return CPU_COUNT(&set);
    return sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t machine_memory_mb(void)
{
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

    bytes = least_limit(CGROUPS, "0::", "memory.max", bytes);
    bytes = least_limit(CGROUPS "/memory", ":memory:", "memory.limit_in_bytes", bytes);
    return bytes >> 20;
}

void machine_allow_descriptors(int64_t count)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < (rlim_t)count)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){MIN((rlim_t)count, limit.rlim_max), limit.rlim_max});
}

/* Our own cgroup's count where it includes those below it (version 2), else the machine's. */
static int64_t oom_kills(void)
{
    char *folder = own_cgroup(CGROUPS, "0::");
    int64_t kills = read_number(folder, "memory.events", "oom_kill ");

    free(folder);
    return kills >= 0 ? kills : read_number("/proc", "vmstat", "oom_kill ");
}

int64_t machine_oom_mark(void)
{
    static int64_t mark, read_ms = -MARK_AGE_MS;

    if (clock_ms() - read_ms >= MARK_AGE_MS) {
        mark = oom_kills();
        read_ms = clock_ms();
    }
    return mark;
}

bool machine_oom_claim(int64_t mark)
{
    static int64_t claimed;

    if (mark < 0 || oom_kills() <= MAX(mark, claimed))
        return false;
    claimed = MAX(mark, claimed) + 1;
    return true;
}
