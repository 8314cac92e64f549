#include "proc/brood.h"

#include "util/clock.h"
#include "util/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Pids cannot go all the way round in this time. */
#define YOUNG_MS 100
#define FEW_PIDS 256

/* A tag is far above any real limit, and positive in a shell. */
#define OWN_BITS 29
#define TAG_MARK (1ULL << 61)

static uint64_t family_tag(uint32_t family)
{
    return TAG_MARK | (uint64_t)family << OWN_BITS;
}

uint64_t brood_new_tag(uint32_t family)
{
    return family_tag(family ? family : arc4random()) | arc4random_uniform(1U << OWN_BITS);
}

/* The pid that the kernel gave out last, or 0. */
static pid_t newest_pid(void)
{
    static int fd = -1;
    char text[128] = "";
    const char *field;

    if (fd < 0)
        fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    field = pread(fd, text, sizeof text - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    return field ? (pid_t)strtol(field, NULL, 10) : 0;
}

/* A living process's parent; 0 for a zombie or one that is gone. */
static pid_t living_parent(pid_t pid)
{
    struct buf text = {0};
    const char *fields;
    char path[32];
    pid_t parent = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    fields = file_read(path, 4096, &text) ? strrchr(buf_text(&text), ')') : NULL;
    if (fields && strlen(fields) > 4 && fields[2] != 'Z' && fields[2] != 'X')
        parent = MAX((pid_t)strtol(fields + 3, NULL, 10), 1);
    buf_finish(&text);
    return parent;
}

static bool in_session(const struct brood *brood, pid_t pid)
{
    return brood->session && getsid(pid) == brood->first;
}

static struct rlimit limit_of(pid_t pid)
{
    struct rlimit limit;

    return prlimit(pid, BROOD_LIMIT, NULL, &limit) == 0 ? limit : (struct rlimit){0};
}

static bool is_member(const struct brood *brood, pid_t pid)
{
    return in_session(brood, pid) || limit_of(pid).rlim_cur == brood->tag;
}

static bool is_kin(const struct brood *brood, pid_t pid)
{
    return limit_of(pid).rlim_cur >> OWN_BITS == brood->tag >> OWN_BITS;
}

/*
 * Collects the living processes that pass a test, and in others those that fail it. Each pid is
 * tested as it is reached, so a process that forks and exits meanwhile is met again as its child.
 */
static void scan(const struct brood *brood, bool (*test)(const struct brood *, pid_t),
                 pid_array *found, pid_array *others)
{
    DIR *proc = opendir("/proc");

    for (struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        if (pid <= 1 || pid == getpid())
            continue;
        if (test(brood, pid) && living_parent(pid))
            array_push(found, pid);
        else if (others)
            array_push(others, pid);
    }
    if (proc)
        closedir(proc);
}

/* Whether the few pids given out since a young brood began are known to hold none that pass. */
static bool quickly_none(const struct brood *brood, bool (*test)(const struct brood *, pid_t))
{
    pid_t next = brood->first;

    if (!brood->first || clock_ms() - brood->born_ms > YOUNG_MS)
        return false;
    for (;;) {
        pid_t newest = newest_pid();

        if (newest < MAX(brood->first, next - 1) || newest - brood->first > FEW_PIDS)
            return false;
        if (newest < next)
            return true;
        for (; next <= newest; next++)
            if (test(brood, next))
                return false;
    }
}

bool brood_session_lives(const struct brood *brood)
{
    pid_array found = {0};

    if (!quickly_none(brood, in_session))
        scan(brood, in_session, &found, NULL);
    free(found.items);
    return found.count > 0;
}

static bool holds(const pid_array *pids, pid_t pid)
{
    array_each (item, pids)
        if (*item == pid)
            return true;
    return false;
}

/* Adds the children of members that carry another tag, as those of a nested mulligan do. */
static void add_descendants(pid_array *found, pid_array *others)
{
    pid_t *parents = xcalloc(others->count, sizeof *parents);

    for (size_t i = 0; i < others->count; i++)
        parents[i] = living_parent(others->items[i]);
    for (size_t before = 0; before != found->count;) {
        before = found->count;
        for (size_t i = 0; i < others->count; i++) {
            if (parents[i] > 1 && holds(found, parents[i])) {
                array_push(found, others->items[i]);
                parents[i] = 0;
            }
        }
    }
    free(parents);
}

size_t brood_signal(const struct brood *brood, int number)
{
    pid_array found = {0}, others = {0};
    size_t reached = 0;

    if (!quickly_none(brood, is_member))
        scan(brood, is_member, &found, &others);
    if (found.count && number)
        add_descendants(&found, &others);
    array_each (pid, &found) {
        reached += kill(*pid, number) == 0;
        if (number && number != SIGKILL)
            kill(*pid, SIGCONT); /* a stopped process could not act on it */
    }
    free(found.items);
    free(others.items);
    return reached;
}

tag_array brood_family_tags(uint32_t family)
{
    pid_array found = {0};
    tag_array tags = {0};

    scan(&(struct brood){family_tag(family)}, is_kin, &found, NULL);
    array_each (pid, &found) {
        uint64_t tag = limit_of(*pid).rlim_cur;
        bool is_new = tag >> OWN_BITS == family_tag(family) >> OWN_BITS; /* it may be gone by now */

        array_each (known, &tags)
            is_new &= *known != tag;
        if (is_new)
            array_push(&tags, tag);
    }
    free(found.items);
    return tags;
}

void brood_release_family(uint32_t family)
{
    pid_array found = {0};

    scan(&(struct brood){family_tag(family)}, is_kin, &found, NULL);
    array_each (pid, &found) {
        rlim_t most = limit_of(*pid).rlim_max;

        if (most)
            prlimit(*pid, BROOD_LIMIT, &(struct rlimit){most, most}, NULL);
    }
    free(found.items);
}
