/* Starts threads that take no signals, so that each signal goes to the loop's thread. */
#ifndef UTIL_THREAD_H
#define UTIL_THREAD_H

#include <pthread.h>
#include <stdbool.h>

bool thread_start(pthread_t *thread, void *(*work)(void *data), void *data);

#endif
