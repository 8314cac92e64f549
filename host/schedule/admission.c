#include "schedule/admission.h"

void admission_init(struct admission *admission, const struct plan *plan, struct capacity capacity)
{
    *admission =
        (struct admission){.plan = plan,
                           .capacity = capacity,
                           .free = capacity,
                           .pools = xcalloc(plan->file.pools.count, sizeof *admission->pools),
                           .memory_mb = xcalloc(plan->modules.count, sizeof *admission->memory_mb)};
    for (size_t i = 0; i < plan->file.pools.count; i++)
        admission->pools[i].free = plan->file.pools.items[i].capacity;
    for (size_t i = 0; i < plan->modules.count; i++)
        admission->memory_mb[i] = MAX(plan->modules.items[i].spec->memory_mb, 0);
}

void admission_finish(struct admission *admission)
{
    for (size_t i = 0; i < admission->plan->file.pools.count; i++)
        free(admission->pools[i].parked.items);
    for (int runner = 0; runner < RUNNER_KINDS; runner++)
        free(admission->ready[runner].items);
    free(admission->pools);
    free(admission->memory_mb);
}

void admission_offer(struct admission *admission, uint32_t module)
{
    heap_push(&admission->ready[admission->plan->modules.items[module].runner], 0, module);
}

static struct capacity demand(const struct admission *admission, uint32_t index)
{
    const struct module *module = &admission->plan->modules.items[index];

    if (module->spec->exclusive)
        return admission->capacity;
    if (module->runner != RUNNER_LOCAL)
        return (struct capacity){.remote_jobs = 1};
    return (struct capacity){MIN(module->spec->cpus, admission->capacity.slots),
                             admission->memory_mb[index]};
}

static struct pool *pool_of(const struct admission *admission, uint32_t module)
{
    uint32_t pool = admission->plan->modules.items[module].pool;

    return pool == NOWHERE ? NULL : &admission->pools[pool];
}

static void account(struct admission *admission, uint32_t module, int sign)
{
    struct capacity wanted = demand(admission, module);
    struct pool *pool = pool_of(admission, module);

    admission->free.slots += sign * wanted.slots;
    admission->free.memory_mb += sign * wanted.memory_mb;
    admission->free.remote_jobs += sign * wanted.remote_jobs;
    if (pool)
        pool->free += sign;
}

/* The queue's first module whose pool has room, or NOWHERE. */
static uint32_t first_unparked(struct admission *admission, heap *ready)
{
    while (ready->count) {
        struct pool *pool = pool_of(admission, ready->items[0].index);

        if (!pool || pool->free)
            return ready->items[0].index;
        heap_push(&pool->parked, 0, heap_pop(ready));
    }
    return NOWHERE;
}

uint32_t admission_take(struct admission *admission)
{
    for (heap *ready = admission->ready; ready < admission->ready + RUNNER_KINDS; ready++) {
        uint32_t module = first_unparked(admission, ready);
        struct capacity wanted;

        if (module == NOWHERE)
            continue;
        wanted = demand(admission, module);
        if (wanted.slots <= admission->free.slots &&
            wanted.memory_mb <= admission->free.memory_mb &&
            wanted.remote_jobs <= admission->free.remote_jobs) {
            account(admission, module, -1);
            return heap_pop(ready);
        }
    }
    return NOWHERE;
}

void admission_release(struct admission *admission, uint32_t module)
{
    struct pool *pool = pool_of(admission, module);

    account(admission, module, +1);
    if (pool && pool->parked.count)
        admission_offer(admission, heap_pop(&pool->parked));
}
