/* Lets one process at a time run a plan, whatever --state says. */
#ifndef PROJECT_PLAN_LOCK_H
#define PROJECT_PLAN_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Returns false if another process has the lock. It holds until *fd is closed, or we die. */
bool plan_lock_take(const char *plan, int *fd);
/* A number, never 0, that stands for the plan in the tags of its processes. */
uint32_t plan_lock_id(const char *plan);

#endif
