/* Which of the modules that are ready may start: cpus, memory, pools and exclusiveness. */
#ifndef SCHEDULE_ADMISSION_H
#define SCHEDULE_ADMISSION_H

#include "schedule/schedule.h"
#include "util/heap.h"

struct pool {
    int64_t free;
    heap parked; /* ready, but the pool was full */
};

struct admission {
    const struct plan *plan;
    struct capacity capacity, free;
    heap ready[RUNNER_KINDS];
    struct pool *pools;
    int64_t *memory_mb; /* for each module; 0 for no limit */
};

void admission_init(struct admission *admission, const struct plan *plan, struct capacity capacity);
void admission_finish(struct admission *admission);

void admission_offer(struct admission *admission, uint32_t module);
/*
 * The first in plan order that may start now, or NOWHERE. One that waits for cpus or memory is not
 * overtaken, or a stream of small modules would starve it.
 */
uint32_t admission_take(struct admission *admission);
void admission_release(struct admission *admission, uint32_t module);

#endif
