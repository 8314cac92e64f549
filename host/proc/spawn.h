/* The one place that starts processes. */
#ifndef PROC_SPAWN_H
#define PROC_SPAWN_H

#include "util/array.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* For a standard stream, in place of a descriptor. */
#define SPAWN_NULL (-1)

struct spawn {
    const char *program; /* a path */
    const char *const *argv;
    const char *const *env;
    int in, out, err;
    int channel;  /* if not 0, becomes descriptor 3, and no other is inherited */
    bool joined;  /* stays in our session and process group, and keeps our signal settings */
    uint64_t tag; /* if not 0, see tag.h */
};

/* Returns the pid, or -1 with the cause in errno. */
pid_t spawn_start(const struct spawn *spawn);

typedef ARRAY(int) int_array;

/* Our descriptors above 2 that a child inherits. The caller frees the items. */
int_array spawn_inherited_descriptors(void);

#endif
