/*
 * Page faults are a fifth of a large run that has nothing to do. So the heap takes the big arrays
 * too, and reserves addresses that get huge pages. A small plan never reaches those.
 */
#include "proc/malloc_tuning.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define HUGE_PAGE (2 << 20)
#define SMALL_HEAP (2 * HUGE_PAGE)
#define RESERVED (256 << 20)
#define LATER_STEP (8 << 20)
#define MAPPED_FROM (32 << 20) /* the most that glibc allows */

static bool is_limited(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

void malloc_tune_for_plans(void)
{
    char *start = sbrk(0), *end, *huge;
    void *volatile block; /* or the compiler leaves the allocation out */

    /* Reserved addresses count against these, used or not. */
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))
        return;
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM);
    mallopt(M_TRIM_THRESHOLD, 2 * RESERVED);
    mallopt(M_TOP_PAD, RESERVED);
    block = malloc(HUGE_PAGE);
    mallopt(M_TOP_PAD, LATER_STEP);
    free(block);

    end = sbrk(0);
    huge = start + SMALL_HEAP - (uintptr_t)start % HUGE_PAGE;
    if (end > huge)
        madvise(huge, end - huge, MADV_HUGEPAGE);
}
