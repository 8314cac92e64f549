/* Allocation that ends the program when memory runs out. */
#include "util/alloc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((uintptr_t)2 << 20)
#define LARGE_HEAP (2 * HUGE_PAGE)
#define HEAP_STEP (8 << 20)
#define MAPPED_FROM (32 << 20) /* the most that glibc allows */

void *xcheck(void *allocated)
{
    if (!allocated) {
        fputs("mulligan: out of memory\n", stderr);
        fflush(stderr);
        _exit(3);
    }
    return allocated;
}

/*
 * Page faults are a fifth of a large run that has nothing to do. So once the heap is large, it
 * takes the big arrays too, and grows in steps that get huge pages. A small process is left alone.
 */
static void *note_growth(void *allocated)
{
    static _Atomic(char *) start, advised;
    char *end = sbrk(0), *from;

    if (!start)
        start = end;
    if (end == advised || end < start + LARGE_HEAP)
        return allocated;
    if (!advised) {
        mallopt(M_TOP_PAD, HEAP_STEP);
        mallopt(M_MMAP_THRESHOLD, MAPPED_FROM);
        mallopt(M_TRIM_THRESHOLD, 2 * MAPPED_FROM);
    }
    from = start + (HUGE_PAGE - (uintptr_t)start % HUGE_PAGE);
    madvise(from, end - from, MADV_HUGEPAGE);
    advised = end;
    return allocated;
}

void *xcalloc(size_t count, size_t size)
{
    return note_growth(xcheck(calloc(count ? count : 1, size)));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return note_growth(xcheck(reallocarray(old, count ? count : 1, size)));
}

char *xstrdup(const char *text)
{
    return xcheck(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return xcheck(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text;

    if (vasprintf(&text, format, args) < 0)
        text = NULL;
    return xcheck(text);
}

char *xasprintf(const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    return text;
}
