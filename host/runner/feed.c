#include "runner/feed.h"

#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAGE 4096

void feed_init(struct feed *feed, bool repeated)
{
    struct stat info;

    *feed = (struct feed){.spool = -1, .ends = {-1, -1}};
    if (!repeated || fstat(STDIN_FILENO, &info) != 0)
        return;
    if (S_ISFIFO(info.st_mode))
        feed->kind = FEED_PIPE;
    else if (S_ISSOCK(info.st_mode))
        feed->kind = FEED_SOCKET;
    else if (!S_ISCHR(info.st_mode) && (feed->start = lseek(STDIN_FILENO, 0, SEEK_CUR)) >= 0)
        feed->kind = FEED_FILE;
}

/* Takes the lent bytes that the command has read. Returns how many it has yet to read. */
static int settle(struct feed *feed)
{
    char page[PAGE];
    int unread = 0;
    ssize_t got;

    ioctl(feed->ends[0], FIONREAD, &unread);
    got = feed->lent > unread ? read(STDIN_FILENO, page, feed->lent - unread) : 0;
    if (got <= 0)
        return unread;
    if (feed->spool < 0 && !feed->error)
        feed->spool = file_create_nameless();
    if (!feed->error && (feed->spool < 0 || !file_write_all(feed->spool, page, got)))
        feed->error = errno;
    feed->lent -= (int)got;
    feed->given = feed->taken += got;
    return unread;
}

static ssize_t lend(struct feed *feed)
{
    char page[PAGE];
    ssize_t got;

    if (feed->kind == FEED_PIPE)
        return tee(STDIN_FILENO, feed->ends[1], PAGE, SPLICE_F_NONBLOCK);
    got = recv(STDIN_FILENO, page, sizeof page, MSG_PEEK | MSG_DONTWAIT);
    return got > 0 ? write(feed->ends[1], page, got) : got;
}

static void pump(void *data)
{
    struct feed *feed = data;
    char page[PAGE];
    ssize_t moved;

    if (settle(feed)) {
        /* The command has enlarged its pipe, which now has room without being empty. */
        watch_stop(&feed->watch);
        fcntl(feed->ends[1], F_SETPIPE_SZ, PAGE);
        timer_start(&feed->timer, 1, pump, feed);
        return;
    }
    if (feed->given < feed->taken) {
        moved = pread(feed->spool, page, sizeof page, feed->given);
        moved = moved > 0 ? write(feed->ends[1], page, moved) : moved;
        feed->given += MAX(moved, 0);
    } else {
        moved = lend(feed);
        feed->lent = (int)MAX(moved, 0);
    }
    if (moved > 0) {
        watch_start(&feed->watch, feed->ends[1], POLLOUT, pump, feed);
    } else if (moved < 0 && errno == EAGAIN) {
        watch_start(&feed->watch, STDIN_FILENO, POLLIN, pump, feed);
    } else {
        watch_stop(&feed->watch);
        file_close(&feed->ends[1]);
    }
}

int feed_begin(struct feed *feed)
{
    if (feed->kind == FEED_FILE && lseek(STDIN_FILENO, feed->start, SEEK_SET) < 0)
        return -1;
    if (feed->kind == FEED_DIRECT || feed->kind == FEED_FILE)
        return STDIN_FILENO;
    errno = feed->error;
    if (feed->error || pipe2(feed->ends, O_CLOEXEC) != 0)
        return -1;
    fcntl(feed->ends[1], F_SETPIPE_SZ, PAGE);
    feed->given = feed->lent = 0;
    pump(feed);
    return feed->ends[0];
}

void feed_end(struct feed *feed)
{
    if (feed->ends[0] < 0)
        return;
    settle(feed);
    watch_stop(&feed->watch);
    timer_stop(&feed->timer);
    file_close(&feed->ends[0]);
    file_close(&feed->ends[1]);
}

void feed_finish(struct feed *feed)
{
    feed_end(feed);
    file_close(&feed->spool);
}
