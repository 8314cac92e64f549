/* One of the program's own PCRE2 patterns. It is compiled at its first use. Not for threads. */
#ifndef SECRETS_PATTERN_H
#define SECRETS_PATTERN_H

#include "secrets/words.h"

#define PATTERN_GROUPS 4

/* Keep it in static storage. ^ and $ match at each line. */
struct pattern {
    const char *text;
    /* For (?C) in the text: whether the match may go on, given the group that was last captured. */
    bool (*accepts)(struct piece group);
    void *code;
};

enum pattern_result { PATTERN_NO_MATCH, PATTERN_MATCH, PATTERN_GAVE_UP };

/*
 * Searches text from an offset on. groups[0] is then the match, which is never empty. A group that
 * took no part is empty.
 */
enum pattern_result pattern_find(struct pattern *pattern, struct piece text, size_t from,
                                 struct piece groups[PATTERN_GROUPS]);

#endif
