/* Reads and writes the slots of the file "servers", under its locks. */
#include "exec/shared_servers.h"

#include "util/clock.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLOTS_MAX 256
#define SLOT_BYTES 512
#define CLOCK_SLACK_MS 1000
#define MUTEX_WAIT_MS 500
/* The lock on this byte is the mutex. Those before it are held by the users of each slot. */
#define MUTEX_BYTE SLOTS_MAX

struct slot {
    uint64_t key; /* of the name and of this layout, so that releases keep apart */
    int64_t written_ms;
    struct server record;
};

_Static_assert(sizeof(struct slot) <= SLOT_BYTES, "a record must fit its slot");

void shared_servers_init(struct shared_servers *shared, const char *state_folder)
{
    *shared = (struct shared_servers){.path = path_join(state_folder, "servers"), .fd = -1};
}

static bool lock(int fd, short type, int first, int count)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = count};

    return fcntl(fd, F_OFD_SETLK, &range) == 0;
}

/* Its holder may have been stopped, as by Ctrl-Z. */
static bool take_mutex(int fd)
{
    for (int64_t until_ms = clock_ms() + MUTEX_WAIT_MS; fd >= 0; clock_sleep(1)) {
        if (lock(fd, F_WRLCK, MUTEX_BYTE, 1))
            return true;
        if (errno != EAGAIN || clock_ms() > until_ms)
            break;
    }
    return false;
}

static bool is_held_by_another(int fd, int slot)
{
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};

    return fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/* The last to leave empties the file, so that later commands need not look into it. */
void shared_servers_finish(struct shared_servers *shared)
{
    if (take_mutex(shared->fd) && lock(shared->fd, F_WRLCK, 0, SLOTS_MAX))
        (void)!ftruncate(shared->fd, 0);
    file_close(&shared->fd);
    server_book_finish(&shared->book);
    free(shared->slots.items);
    free(shared->path);
}

bool shared_servers_any(const struct shared_servers *shared)
{
    struct stat status;

    return stat(shared->path, &status) == 0 && status.st_size > 0;
}

static uint64_t key_of(const struct known_server *server)
{
    return hash_text(sizeof(struct slot), server->name);
}

static bool read_slot(int fd, int place, struct slot *slot)
{
    return pread(fd, slot, sizeof *slot, (off_t)place * SLOT_BYTES) == sizeof *slot;
}

static bool write_slot(int fd, int place, const struct known_server *server)
{
    struct slot slot = {
        .key = key_of(server), .written_ms = clock_wall_ms(), .record = server->record};

    return pwrite(fd, &slot, sizeof slot, (off_t)place * SLOT_BYTES) == sizeof slot;
}

static bool is_ours(const struct shared_servers *shared, int place)
{
    array_each (ours, &shared->slots)
        if (*ours == place)
            return true;
    return false;
}

/* Joins those that use the server, or else takes an empty slot. */
static int claim_slot(const struct shared_servers *shared, const struct known_server *server)
{
    int empty = -1, place;
    struct slot slot;

    for (place = 0; place < SLOTS_MAX && read_slot(shared->fd, place, &slot); place++) {
        bool is_held = is_ours(shared, place) || is_held_by_another(shared->fd, place);

        if (is_held && slot.key == key_of(server))
            return lock(shared->fd, F_RDLCK, place, 1) ? place : -1;
        if (!is_held && empty < 0)
            empty = place;
    }
    if (empty >= 0)
        place = empty;
    if (place == SLOTS_MAX || !write_slot(shared->fd, place, server))
        return -1;
    return lock(shared->fd, F_RDLCK, place, 1) ? place : -1;
}

void shared_servers_take(struct shared_servers *shared)
{
    if (shared->fd < 0)
        shared->fd = open(shared->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    shared->has_mutex = take_mutex(shared->fd);
    if (!shared->has_mutex)
        return;
    array_each (each, &shared->book.all) {
        struct known_server *server = *each;
        struct slot slot;

        if (server->id == shared->slots.count) {
            int place = claim_slot(shared, server);

            array_push(&shared->slots, place);
        }
        if (!read_slot(shared->fd, shared->slots.items[server->id], &slot))
            continue;
        /* If the clock has been set back, its times would hold everyone up. */
        if (slot.written_ms > clock_wall_ms() + CLOCK_SLACK_MS)
            slot.record = (struct server){0};
        server->record = slot.record;
    }
}

void shared_servers_give_back(struct shared_servers *shared)
{
    if (!shared->has_mutex)
        return;
    for (size_t id = 0; id < shared->slots.count; id++)
        if (shared->slots.items[id] >= 0)
            write_slot(shared->fd, shared->slots.items[id], shared->book.all.items[id]);
    lock(shared->fd, F_UNLCK, MUTEX_BYTE, 1);
}
