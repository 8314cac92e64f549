/* Slow file work, done on a thread so that the loop goes on. */
#ifndef PROC_TASK_H
#define PROC_TASK_H

#include "proc/loop.h"

#include <pthread.h>

struct task {
    callback *work; /* on the thread; it may touch only what the loop leaves alone meanwhile */
    callback *done; /* from the loop, afterwards */
    void *data;
    pthread_t thread;
    struct watch finished;
    struct timer timer;
};

/* The task must last until done() is called. */
void task_start(struct task *task, callback *work, callback *done, void *data);

#endif
