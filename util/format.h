/* Numbers, times and sizes as short texts for people. */
#ifndef UTIL_FORMAT_H
#define UTIL_FORMAT_H

#include <stdint.h>

#include "util/alloc.h"

/* A short text returned by value: use .text within the expression, or keep the struct. */
struct short_text {
    char text[160];
};

PRINTF(1, 2) struct short_text short_printf(const char *format, ...);
struct short_text format_count(int64_t count, const char *noun);
struct short_text format_duration(int64_t ms);
struct short_text format_bytes(int64_t bytes);
struct short_text format_signal(int number);
/* Unix milliseconds as local time; as ISO 8601 in UTC. */
struct short_text format_time(int64_t ms);
struct short_text format_utc(int64_t ms);

/* "TERM" for SIGTERM; NULL for a signal without a name. */
const char *signal_name(int number);

#endif
