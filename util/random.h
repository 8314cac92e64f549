/* Random numbers from the kernel, for tags and salts. */
#ifndef UTIL_RANDOM_H
#define UTIL_RANDOM_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

static inline uint32_t random_number(void)
{
    uint32_t number;

    /* A request this small is never short, and is not interrupted. */
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        abort();
    return number;
}

#endif
