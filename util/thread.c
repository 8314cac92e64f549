/* A thread inherits its signal mask, so all signals are blocked while it is created. */
#include "util/thread.h"

#include <signal.h>

bool thread_start(pthread_t *thread, void *(*work)(void *data), void *data)
{
    sigset_t all, before;
    bool started;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    started = pthread_create(thread, NULL, work, data) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
