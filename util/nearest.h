/* Suggestions for mistyped names. */
#ifndef UTIL_NEAREST_H
#define UTIL_NEAREST_H

#include "util/format.h"

/* Finds the name that a mistyped word most likely means: set word, offer each name, read best. */
struct nearest {
    const char *word;
    const char *best; /* NULL while no name is close */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
/* " (did you mean NAME?)", or nothing. */
struct short_text format_hint(const struct nearest *nearest);

#endif
