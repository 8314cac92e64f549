#include "runner/relay.h"

#include "failure/record.h"
#include "proc/spawn.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define CHUNK 65536
#define PATIENCE_MS 100
/* More than any pipe holds, and less than forever, if something left behind keeps writing. */
#define DRAIN_MAX (2 << 20)

static char chunk[CHUNK];

void relay_init(struct relay *relay, int target, bool held)
{
    *relay = (struct relay){target, .held = held, .ends = {-1, -1}, .spool = -1};
}

void relay_init_file(struct relay *relay, char *path)
{
    relay_init(relay, -1, false);
    relay->path = path;
}

static void hang_up(struct relay *relay)
{
    watch_stop(&relay->watch);
    file_close(&relay->ends[0]);
}

/* Writes what a stream has room for, waiting that long for each piece. Returns how much, or -1. */
static ssize_t write_some(int fd, const char *bytes, size_t size, int wait_ms)
{
    size_t done = 0;

    while (done < size && poll(&(struct pollfd){fd, POLLOUT}, 1, wait_ms) > 0) {
        ssize_t written = write(fd, bytes + done, MIN(size - done, PIPE_BUF));

        if (written < 0 && errno != EAGAIN)
            return -1;
        done += MAX(written, 0);
    }
    return (ssize_t)done;
}

/* A reader that has gone away is no fault: without us, the command would have met the same. */
static bool fail(struct relay *relay)
{
    if (errno != EPIPE && !relay->error)
        relay->error = errno;
    return false;
}

/* Waits for a slow reader, but not once we are told to go. */
static bool deliver(struct relay *relay, int fd, const char *bytes, size_t size)
{
    for (ssize_t written; size; bytes += written, size -= written) {
        written = write_some(fd, bytes, size, PATIENCE_MS);
        if (written < 0)
            return fail(relay);
        if (!written && loop_is_told_to_stop()) {
            errno = EINTR;
            return fail(relay);
        }
    }
    return true;
}

static int destination(struct relay *relay)
{
    if (relay->held && relay->spool < 0)
        relay->spool = file_create_nameless();
    if (relay->path && relay->target < 0)
        relay->target = file_create(relay->path);
    return relay->held ? relay->spool : relay->target;
}

static void ready(void *data);

/* While our reader is behind, we watch for it and not the command, so the loop goes on. */
static void catch_up(void *data)
{
    struct relay *relay = data;
    ssize_t written = write_some(relay->target, relay->backlog.data, relay->backlog.length, 0);

    buf_drop_front(&relay->backlog, written < 0 ? relay->backlog.length : (size_t)written);
    if (written < 0) {
        fail(relay);
        hang_up(relay);
    } else if (relay->backlog.length) {
        watch_start(&relay->watch, relay->target, POLLOUT, catch_up, relay);
    } else {
        watch_start(&relay->watch, relay->ends[0], POLLIN, ready, relay);
    }
}

static size_t carry(struct relay *relay)
{
    ssize_t got = read(relay->ends[0], chunk, sizeof chunk);

    if (got <= 0) {
        if (got == 0 || errno != EAGAIN)
            hang_up(relay);
        return 0;
    }
    tail_add(&relay->tail, chunk, got);
    if (!relay->held && !relay->path) {
        buf_add(&relay->backlog, chunk, got);
        catch_up(relay);
    } else if (destination(relay) < 0 || !file_write_all(destination(relay), chunk, got)) {
        fail(relay);
        /* A log that cannot be written is no reason to break the command's work. */
        if (relay->held)
            hang_up(relay);
    }
    return got;
}

static void ready(void *data)
{
    carry(data);
}

/* So that the command colours and buffers its output as it would on the target itself. */
static bool open_terminal(int target, int ends[2])
{
    struct winsize size;
    struct termios modes;

    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    ends[1] = ends[0] < 0 || unlockpt(ends[0]) != 0
                  ? -1
                  : ioctl(ends[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[1] < 0) {
        file_close(&ends[0]);
        return false;
    }
    if (ioctl(target, TIOCGWINSZ, &size) == 0)
        ioctl(ends[1], TIOCSWINSZ, &size);
    if (tcgetattr(target, &modes) == 0) {
        modes.c_oflag &= ~OPOST; /* the target will do that */
        tcsetattr(ends[1], TCSANOW, &modes);
    }
    return true;
}

int relay_begin(struct relay *relay, bool as_terminal)
{
    hang_up(relay);
    if (!(as_terminal && open_terminal(relay->target, relay->ends)) &&
        pipe2(relay->ends, O_CLOEXEC) != 0)
        return -1;
    fcntl(relay->ends[0], F_SETFL, O_NONBLOCK);
    watch_start(&relay->watch, relay->ends[0], POLLIN, ready, relay);
    return relay->ends[1];
}

void relay_end(struct relay *relay, struct tail *tail)
{
    file_close(&relay->ends[1]);
    for (size_t total = 0, got = 1; relay->ends[0] >= 0 && got && total < DRAIN_MAX; total += got)
        got = carry(relay);
    watch_stop(&relay->watch);
    deliver(relay, relay->target, relay->backlog.data, relay->backlog.length);
    buf_finish(&relay->backlog);
    *tail = relay->tail;
    relay->tail = (struct tail){0};
}

void relay_release(struct relay *relay, int fd)
{
    ssize_t got = 0;

    for (off_t at = 0;
         relay->spool >= 0 && (got = pread(relay->spool, chunk, sizeof chunk, at)) > 0; at += got)
        if (!deliver(relay, fd, chunk, got))
            break;
    if (got < 0 && !relay->error)
        relay->error = errno;
    file_close(&relay->spool);
}

void relay_finish(struct relay *relay)
{
    char *cat = relay->ends[0] >= 0 ? spawn_find("cat", NULL) : NULL;

    if (cat) {
        fcntl(relay->ends[0], F_SETFL, 0);
        spawn_start(&(struct spawn){cat, (const char *[]){"cat", NULL}, (const char *[]){NULL},
                                    relay->ends[0],
                                    relay->path ? destination(relay) : relay->target, SPAWN_NULL});
    }
    free(cat);
    hang_up(relay);
    if (relay->path)
        file_close(&relay->target);
    file_close(&relay->spool);
    buf_finish(&relay->tail.bytes);
    free(relay->path);
}
