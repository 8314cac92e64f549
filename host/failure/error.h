/* Picks the error that ended a command out of what it printed. */
#ifndef FAILURE_ERROR_H
#define FAILURE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

/* Part of the text that was searched. */
struct excerpt {
    const char *text;
    size_t length;
};

struct last_error {
    struct excerpt type; /* empty unless a trace names its exception */
    struct excerpt message;
    bool sure; /* if not, message is merely the last line */
};

struct last_error error_find(const char *text);

#endif
