/* The host's calls of PCRE2. */
#include "secrets/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Returns 0 to let the match go on. */
static int ask_pattern(pcre2_callout_block *block, void *data)
{
    const struct pattern *pattern = data;
    const char *text = (const char *)block->subject;
    const PCRE2_SIZE *group = block->offset_vector + 2 * block->capture_last;

    return !pattern->accepts((struct piece){.start = text + group[0], .end = text + group[1]});
}

static void compile(struct pattern *pattern)
{
    PCRE2_SIZE offset;
    int error;

    pattern->code = xcheck(pcre2_compile((PCRE2_SPTR)pattern->text, PCRE2_ZERO_TERMINATED,
                                         PCRE2_MULTILINE, &error, &offset, NULL));
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE); /* without it, matching is only slower */
}

enum pattern_result pattern_find(struct pattern *pattern, struct piece text, size_t from,
                                 struct piece groups[PATTERN_GROUPS])
{
    static pcre2_match_context *context;
    static pcre2_match_data *match;
    const PCRE2_SIZE *found;
    int count;

    if (!context) {
        context = xcheck(pcre2_match_context_create(NULL));
        match = xcheck(pcre2_match_data_create(PATTERN_GROUPS, NULL));
    }
    if (!pattern->code)
        compile(pattern);
    pcre2_set_callout(context, ask_pattern, pattern);
    count = pcre2_match(pattern->code, (PCRE2_SPTR)text.start, piece_length(text), from,
                        PCRE2_NOTEMPTY, match, context);
    if (count < 0)
        return count == PCRE2_ERROR_NOMATCH ? PATTERN_NO_MATCH : PATTERN_GAVE_UP;
    found = pcre2_get_ovector_pointer(match);
    for (int i = 0; i < PATTERN_GROUPS; i++) {
        groups[i] = piece_at(text.end, 0);
        if (i < count && found[2 * i] != PCRE2_UNSET)
            groups[i] = piece_at(text.start + found[2 * i], found[2 * i + 1] - found[2 * i]);
    }
    return PATTERN_MATCH;
}
