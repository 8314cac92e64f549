/*
 * What the exec processes of one state folder know of servers. They share it through one file of
 * fixed slots. A process holds a lock on the slot of each server that it uses, and a slot that
 * nobody holds is empty. So a process that is gone leaves nothing to wait for.
 *
 * The records' times are on the wall clock. Without a usable file, each process keeps its own.
 */
#ifndef EXEC_SHARED_SERVERS_H
#define EXEC_SHARED_SERVERS_H

#include "schedule/waiter.h"

struct shared_servers {
    char *path;
    int fd;
    bool has_mutex;
    struct server_book book;
    ARRAY(int) slots; /* by a server's id; -1 if the file had no room */
};

void shared_servers_init(struct shared_servers *shared, const char *state_folder);
void shared_servers_finish(struct shared_servers *shared);

/* Whether any process has something in the file. This costs one system call. */
bool shared_servers_any(const struct shared_servers *shared);

/* Between these two the book's records are current, and other processes wait. Keep it short. */
void shared_servers_take(struct shared_servers *shared);
void shared_servers_give_back(struct shared_servers *shared);

#endif
