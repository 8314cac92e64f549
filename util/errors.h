/* Messages that library code collects and the command line prints. All zeros is no errors. */
#ifndef UTIL_ERRORS_H
#define UTIL_ERRORS_H

#include "util/buf.h"

#include <stdbool.h>

/* Past this many, errors are only counted. */
#define ERRORS_KEPT 200

struct errors {
    struct buf text; /* a line an error */
    size_t count;
};

/* Returns false, for its caller to return. "%m" gives errno's text, and errno is preserved. */
PRINTF(2, 3) bool errors_add(struct errors *errors, const char *format, ...);
void errors_finish(struct errors *errors);

#endif
