/*
 * Header-only readers for option values. The host reads its own keys with these, so a plugin that
 * uses them accepts what a chain file accepts: quotes, a trailing " ; comment" or " # comment",
 * any letter case and no-break spaces.
 *
 * Each mulligan_parse_*() returns 0 and stores the value, or returns -1 and stores nothing.
 */
#ifndef MULLIGAN_OPTIONS_H
#define MULLIGAN_OPTIONS_H

#include <mulligan/policy.h>

#include <stdbool.h>
#include <string.h>

#define MULLIGAN_DIGITS_MAX_ 1e15 /* exact in a double, and far from overflow in an int64_t */

/* The largest size, 1048576T, in MiB. As bytes it still fits an int64_t. */
#define MULLIGAN_SIZE_MAX_MB (INT64_C(1) << 40)

/* The bytes in the blank that text starts with, or 0. */
static inline size_t mulligan_blank(const char *text)
{
    if (*text == ' ' || *text == '\t' || *text == '\n' || *text == '\r')
        return 1;
    if (text[0] == '\xc2' && text[1] == '\xa0')
        return 2;
    return text[0] == '\xe2' && text[1] == '\x80' && text[2] == '\xaf' ? 3 : 0;
}

static inline const char *mulligan_skip_blanks(const char *text)
{
    while (mulligan_blank(text))
        text += mulligan_blank(text);
    return text;
}

/* Whether two words are equal, ASCII letter case apart. */
static inline bool mulligan_same_word(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (*a != *b && !((*a ^ *b) == 0x20 && (*a | 0x20) >= 'a' && (*a | 0x20) <= 'z'))
            return false;
    return *a == *b;
}

/* Skips blanks, comments and the separator, which may be NUL for none. */
static inline const char *mulligan_skip_gap_(const char *text, char separator)
{
    for (;;) {
        text = mulligan_skip_blanks(text);
        if (*text == '#' || *text == ';')
            text += strcspn(text, "\n");
        else if (*text && *text == separator)
            text++;
        else
            return text;
    }
}

/* As mulligan_list_next(), splitting on blanks and on a separator of your choice (NUL: none). */
static inline int mulligan_split_next(const char **cursor, char separator, char *item, size_t size)
{
    const char *start = mulligan_skip_gap_(*cursor, separator), *at = start;
    size_t length = 0;
    char quote = 0;

    for (; *at && (quote || (*at != separator && !mulligan_blank(at))); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || (*at == '\'' && (at == start || at[-1] == '='))))
            quote = *at; /* the apostrophe in o'brien.txt opens nothing */
        else if (length + 1 < size)
            item[length++] = *at;
        else
            return -1;
    }
    item[length] = '\0';
    *cursor = at;
    return quote ? -1 : at != start;
}

/*
 * Copies the next item of a list and advances *cursor. Lists split on commas or blanks; quotes
 * protect both. Returns 1 for an item, 0 at the end, and -1 for an open quote or a full buffer.
 */
static inline int mulligan_list_next(const char **cursor, char *item, size_t size)
{
    return mulligan_split_next(cursor, ',', item, size);
}

/* One value on one line, such as a path: without its quotes and comment, inner blanks kept. */
static inline int mulligan_parse_word(const char *text, char *word, size_t size)
{
    const char *start = mulligan_skip_gap_(text, 0), *end = start, *rest;

    if (*start == '"' || *start == '\'') {
        end = strchr(start + 1, *start);
        if (!end)
            return -1;
        start++;
        rest = end + 1;
    } else {
        for (rest = start; *rest && *rest != '\n';) {
            if (!mulligan_blank(rest)) {
                end = ++rest;
                continue;
            }
            rest += mulligan_blank(rest);
            if (*rest == '#' || *rest == ';')
                break;
        }
    }
    if (*mulligan_skip_gap_(rest, 0) || (size_t)(end - start) >= size)
        return -1;
    memcpy(word, start, (size_t)(end - start));
    word[end - start] = '\0';
    return 0;
}

/* The index of the value in a NULL-terminated list of keywords. */
static inline int mulligan_parse_keyword(const char *text, const char *const *keywords, int *index)
{
    char word[64];

    if (mulligan_parse_word(text, word, sizeof word) != 0)
        return -1;
    for (int i = 0; keywords[i]; i++) {
        if (mulligan_same_word(word, keywords[i])) {
            *index = i;
            return 0;
        }
    }
    return -1;
}

/* yes/no, true/false, on/off or 1/0. */
static inline int mulligan_parse_bool(const char *text, bool *value)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1", NULL};
    int index;

    if (mulligan_parse_keyword(text, words, &index) != 0)
        return -1;
    *value = index % 2 == 1;
    return 0;
}

/* The names of enum mulligan_condition, in its order, then NULL. */
static inline const char *const *mulligan_condition_names(void)
{
    static const char *const names[] = {"unknown", "down", "busy", NULL};

    return names;
}

/* The names of enum mulligan_action, in its order, then NULL. */
static inline const char *const *mulligan_action_names(void)
{
    static const char *const names[] = {"default", "retry", "fail", NULL};
    return names;
}

/* The names of enum mulligan_kind, in its order, then NULL. */
static inline const char *const *mulligan_kind_names(void)
{
    static const char *const names[] = {"none",  "exit",       "signal", "timeout", "memory",
                                        "spawn", "validation", "lost",   NULL};
    return names;
}

static inline const char *mulligan_kind_name(int32_t kind)
{
    return kind >= 0 && kind <= MULLIGAN_KIND_LOST ? mulligan_kind_names()[kind] : "unknown";
}

struct mulligan_unit_ {
    const char *names; /* in lower case, each between bars */
    double worth;
};

/* Reads "1.5" and the unit after it. Returns where it ended, or NULL. No locale has a say. */
static inline const char *mulligan_term_(const char *at, const struct mulligan_unit_ *units,
                                         double *value)
{
    double digits = 0, scale = 1;
    bool point = false, any = false;
    char unit[16] = "|";
    size_t length = 1;

    for (; (*at >= '0' && *at <= '9') || (*at == '.' && !point); at++) {
        if (*at == '.') {
            point = true;
            continue;
        }
        any = true;
        digits = digits * 10 + (*at - '0');
        scale *= point ? 10 : 1;
    }
    at = mulligan_skip_blanks(at);
    while (length < sizeof unit - 2 && (*at == '%' || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z')))
        unit[length++] = (char)(*at++ | 0x20);
    unit[length] = '|';
    for (; any && units->names; units++) {
        if (strstr(units->names, unit)) {
            *value = digits * units->worth / scale;
            return *value <= MULLIGAN_DIGITS_MAX_ ? mulligan_skip_blanks(at) : NULL;
        }
    }
    return NULL;
}

static inline int mulligan_measure_(const char *text, const struct mulligan_unit_ *units,
                                    double *value)
{
    char word[64];
    double term = 0;
    const char *end;

    if (mulligan_parse_word(text, word, sizeof word) != 0)
        return -1;
    end = mulligan_term_(word, units, &term);
    if (!end || *end)
        return -1;
    *value = term;
    return 0;
}

/* Rounds up, so that a small limit never becomes no limit. */
static inline int64_t mulligan_round_up_(double value)
{
    return (int64_t)value + ((double)(int64_t)value < value - 1e-6);
}

/* A number that is 0 or more: 2, 1.5. */
static inline int mulligan_parse_number(const char *text, double *value)
{
    static const struct mulligan_unit_ units[] = {{"||", 1}, {NULL, 0}};
    return mulligan_measure_(text, units, value);
}

/* A share: 20% and 0.2 both give 0.2. */
static inline int mulligan_parse_share(const char *text, double *value)
{
    static const struct mulligan_unit_ units[] = {{"||", 1}, {"|%|", 0.01}, {NULL, 0}};
    return mulligan_measure_(text, units, value);
}

/* A whole number that is 0 or more. */
static inline int mulligan_parse_count(const char *text, int64_t *value)
{
    char word[64];
    double number;

    if (mulligan_parse_word(text, word, sizeof word) != 0 || strchr(word, '.') ||
        mulligan_parse_number(word, &number) != 0)
        return -1;
    *value = (int64_t)number;
    return 0;
}

/* 512M, 4G, 1.5GiB, in MiB. The unit is required. At most MULLIGAN_SIZE_MAX_MB. */
static inline int mulligan_parse_size(const char *text, int64_t *mb)
{
    static const struct mulligan_unit_ units[] = {{"|k|kb|ki|kib|", 1.0 / 1024},
                                                  {"|m|mb|mi|mib|", 1},
                                                  {"|g|gb|gi|gib|", 1024},
                                                  {"|t|tb|ti|tib|", 1024 * 1024},
                                                  {NULL, 0}};
    double size;

    if (mulligan_measure_(text, units, &size) != 0 || size > (double)MULLIGAN_SIZE_MAX_MB)
        return -1;
    *mb = mulligan_round_up_(size);
    return 0;
}

/* 250ms, 1.5s, 1h30m, in milliseconds. A bare number is seconds. At most 10^15 ms. */
static inline int mulligan_parse_duration(const char *text, int64_t *ms)
{
    static const struct mulligan_unit_ units[] = {{"|ms|msec|", 1},
                                                  {"|s|sec|secs|second|seconds|", 1e3},
                                                  {"|m|min|mins|minute|minutes|", 60e3},
                                                  {"|h|hr|hrs|hour|hours|", 3600e3},
                                                  {"|d|day|days|", 86400e3},
                                                  {NULL, 0}};
    char word[64];
    double total = 0, term = 0;

    if (mulligan_parse_word(text, word, sizeof word) != 0 || !*word)
        return -1;
    if (mulligan_parse_number(word, &term) == 0) {
        total = term * 1e3;
    } else {
        for (const char *at = word; *at;) {
            at = mulligan_term_(at, units, &term);
            if (!at)
                return -1;
            total += term;
        }
    }
    if (total > MULLIGAN_DIGITS_MAX_)
        return -1;
    *ms = mulligan_round_up_(total);
    return 0;
}

/* What to add to a message about an item that is really a list in quotes; "" for another item. */
static inline const char *mulligan_quoted_list_hint(const char *item)
{
    if (!strpbrk(item, ", \t\n"))
        return "";
    return "; the quotes make it one item, so write a list without them";
}

/* Rejects an option as "KEY: found "VALUE", expected EXPECTED". Returns non-zero, for open(). */
static inline int mulligan_reject_value(const struct mulligan_setup *setup, uint32_t option,
                                        const char *expected)
{
    const char *value = setup->value(setup, option), *hint = "";
    char message[600], item[256];

    if ((*value == '"' || *value == '\'') && mulligan_parse_word(value, item, sizeof item) == 0)
        hint = mulligan_quoted_list_hint(item);
    snprintf(message, sizeof message, "%.100s: found \"%.150s\", expected %.200s%s",
             setup->key(setup, option), value, expected, hint);
    setup->reject(setup, (int32_t)option, message);
    return -1;
}

#endif
