/* Header-only help for reading what HTTP clients print. */
#ifndef MULLIGAN_HTTP_H
#define MULLIGAN_HTTP_H

#include <mulligan/clues.h>

/* Whether the words at text name a status, as "Not Found" names 404. */
static inline bool mulligan_names_status_(int status, const char *text)
{
    /* clang-format off */
    static const struct { int status; const char *name; } names[] = {
        {400, "bad request"}, {401, "unauthori*"}, {402, "payment required"}, {403, "forbidden"},
        {404, "not found"}, {405, "method not allowed"}, {406, "not acceptable"},
        {407, "proxy authentication"}, {408, "request time*"}, {409, "conflict"}, {410, "gone"},
        {412, "precondition failed"}, {413, "request entity"}, {413, "payload too"}, {413, "content too"},
        {415, "unsupported media"}, {422, "unprocessable"}, {425, "too early"}, {429, "too many requests"},
        {500, "internal server"}, {501, "not implemented"}, {501, "unsupported method"}, {502, "bad gateway"},
        {503, "service unavailable"}, {503, "service temporarily"}, {503, "slow down"}, {504, "gateway time*"}};
    /* clang-format on */

    text += strspn(text, " :-,('\"");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].status == status && mulligan_match_(text, names[i].name))
            return true;
    return mulligan_match_(text, status < 500 ? "client error" : "server error") ||
           mulligan_match_(text, "error responses");
}

/* Whether the words just before at announce a status. */
static inline bool mulligan_announces_status_(const char *text, const char *at)
{
    /* clang-format off */
    static const char *const cues[] = {
        "http", "http/1.0", "http/1.1", "http/2", "http/3", "http error", "httperror", "http code", "http_code",
        "httpcode", "returned error", "status", "status code", "statuscode", "status_code", "status was",
        "status of", "response code", "responsecode", "response", "awaiting response...", "responded with",
        "server returned", "error occurred", "error code", "code e", "npm error", "npm err!", "), got", "bad response", NULL};
    /* clang-format on */
    const char *end = at;

    while (end > text && strchr(" :=>('\"[", end[-1]))
        end--;
    if (mulligan_has_(end, at, "=="))
        return false; /* quoted code */
    for (const char *const *cue = cues; *cue; cue++) {
        size_t size = strlen(*cue);
        const char *start = end - ((size_t)(end - text) >= size ? size : 0);

        if (start == end || strncmp(start, *cue, size) != 0)
            continue;
        /* A process has an exit status, and a program an error code of its own. */
        if ((start - text >= 5 && mulligan_starts_(start - 5, "exit ")) ||
            mulligan_has_(text, start, "exited with"))
            return false;
        return strcmp(*cue, "error code") != 0 || strstr(text, "http") || strstr(text, "api") ||
               strstr(text, "openai");
    }
    return false;
}

/*
 * The last status from 400 to 599 that a clue gives, or 0. A number counts only where it is
 * announced as a status or followed by its name, so a line number, a port or a size is none.
 */
static inline int mulligan_http_status(const struct mulligan_clue *clue)
{
    const char *text = clue->text;
    int found = 0;

    for (const char *at = text; *(at += strcspn(at, "0123456789"));
         at += strspn(at, "0123456789")) {
        int status;

        if (strspn(at, "0123456789") != 3 || *at < '4' || *at > '5' ||
            mulligan_is_word_byte_(at[3]) || mulligan_starts_(at + 3, " bytes") ||
            mulligan_starts_(at + 3, " ms") ||
            ((at[3] == '.' || at[3] == ',') && at[4] >= '0' && at[4] <= '9'))
            continue;
        status = (at[0] - '0') * 100 + (at[1] - '0') * 10 + (at[2] - '0');
        if (mulligan_announces_status_(text, at) ||
            ((at == text || !mulligan_is_word_byte_(at[-1])) &&
             mulligan_names_status_(status, at + 3) &&
             !(at - text >= 3 &&
               (mulligan_starts_(at - 3, "id ") || mulligan_starts_(at - 3, "ne ")))))
            found = status;
    }
    return found;
}

/* The first place where a text has a word, given in lower case, in any case; or NULL. */
static inline const char *mulligan_find_(const char *text, const char *word)
{
    const char firsts[] = {*word, (char)(*word & ~0x20), '\0'};

    for (; (text = strpbrk(text, firsts)); text++) {
        size_t same = 1;

        while (word[same] && (text[same] == word[same] ||
                              (text[same] >= 'A' && (text[same] | 0x20) == word[same])))
            same++;
        if (!word[same])
            break;
    }
    return text;
}

static inline int64_t mulligan_digits_(const char **at)
{
    int64_t number = 0;

    for (; **at >= '0' && **at <= '9'; ++*at)
        number = number < 100000000 ? number * 10 + (**at - '0') : number;
    return number;
}

/* "Sun, 06 Nov 1994 08:49:37 GMT" in Unix milliseconds, or MULLIGAN_UNSET. */
static inline int64_t mulligan_http_date_(const char *at)
{
    static const char months[] = "MarAprMayJunJulAugSepOctNovDecJanFeb";
    int64_t day, month = 0, year, seconds = 0;

    if (strcspn(at, ",\n") != 3 || !at[3] || at[4] != ' ')
        return MULLIGAN_UNSET;
    at += 5;
    day = mulligan_digits_(&at);
    while (month < 12 && !(*at == ' ' && strncmp(at + 1, months + month * 3, 3) == 0))
        month++;
    if (month == 12 || at[4] != ' ')
        return MULLIGAN_UNSET;
    at += 5;
    year = mulligan_digits_(&at) - (month >= 10); /* years begin in March, after the leap day */
    for (int i = 0; i < 3 && (*at == ' ' || *at == ':'); i++) {
        at++;
        seconds = seconds * 60 + mulligan_digits_(&at);
    }
    day += year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 - 719469;
    return year < 1970 || year > 9999 ? MULLIGAN_UNSET : (day * 86400 + seconds) * 1000;
}

/* A header's last value that is a number or a date, if it is of the last response; else NULL. */
static inline const char *mulligan_header_(const char *text, const char *name)
{
    const char *found = NULL;

    for (const char *at = text; (at = mulligan_find_(at, name));) {
        at += strlen(name);
        at += strspn(at, " :=>,['\"\\");
        if ((*at >= '0' && *at <= '9') || mulligan_http_date_(at) != MULLIGAN_UNSET)
            found = at;
    }
    for (const char *at = found; at && (at = mulligan_find_(at, "http/"));) {
        at += strlen("http/") + strspn(at + strlen("http/"), "0123456789.");
        if (*at == ' ' && strspn(at + 1, "0123456789") == 3)
            return NULL;
    }
    return found;
}

/* "30", and in a message also "500ms" or "2 minutes"; but no time of day or calendar date. */
static inline int64_t mulligan_wait_(const char *at)
{
    int64_t number = mulligan_digits_(&at) * 1000;

    if (*at == '-' || *at == ':' || *at == '/')
        return MULLIGAN_UNSET;
    at += *at == '.';
    for (int64_t worth = 100; *at >= '0' && *at <= '9'; worth /= 10)
        number += (*at++ - '0') * worth;
    at += *at == ' ';
    if (mulligan_match_(at, "ms") || mulligan_match_(at, "millisecond*"))
        return number / 1000;
    if (mulligan_match_(at, "m") || mulligan_match_(at, "min*"))
        return number * 60;
    return mulligan_match_(at, "h") || mulligan_match_(at, "hour*") ? number * 3600 : number;
}

/* The wait that a Retry-After in either tail asks for, in milliseconds, or MULLIGAN_UNSET. */
static inline int64_t mulligan_retry_after(const struct mulligan_failure *failure)
{
    const char *const texts[] = {failure->stderr_tail, failure->stdout_tail};
    const char *const names[] = {"retry-after", "retry_after", "retry after"};

    for (size_t i = 0; i < 6; i++) {
        const char *text = texts[i % 2], *value = mulligan_header_(text, names[i / 2]), *date;
        int64_t then, now;

        if (!value)
            continue;
        then = mulligan_http_date_(value);
        if (then == MULLIGAN_UNSET)
            return mulligan_wait_(value);
        /* By the server's own clock, where it shows. */
        date = mulligan_header_(text, "date:");
        now = date ? mulligan_http_date_(date) : MULLIGAN_UNSET;
        now = now == MULLIGAN_UNSET ? failure->ended_ms : now;
        return then > now ? then - now : 0;
    }
    return MULLIGAN_UNSET;
}

/* Whether a 400 or 403 is really a request to slow down, going by the end of either tail. */
static inline bool mulligan_is_throttled(const struct mulligan_failure *failure)
{
    static const char *const signs[] = {"throttl*",
                                        "rate limit",
                                        "rate-limited",
                                        "rate limited",
                                        "*ratelimitexceeded*",
                                        "rate exceeded",
                                        "*requestlimitexceeded*",
                                        "slowdown",
                                        "too many requests",
                                        "*toomanyrequests*",
                                        "*throughputexceeded*",
                                        "x-ratelimit-remaining: 0",
                                        "^retry-after:",
                                        "^< retry-after:",
                                        NULL};
    const char *const texts[] = {failure->stderr_tail, failure->stdout_tail};
    struct mulligan_clue clue;

    for (size_t i = 0; i < 2; i++) {
        const char *end = texts[i] + strlen(texts[i]);

        for (int seen = 0; end > texts[i] && seen < 30; seen++) {
            const char *line = mulligan_line_start_(texts[i], end);

            mulligan_read_clue(&clue, line, (size_t)(end - line));
            if (mulligan_http_status(&clue) == 429 || mulligan_says(&clue, "^traceback"))
                break; /* an earlier response */
            if (clue.role != MULLIGAN_ROLE_NOTICE && mulligan_says_any(&clue, signs) &&
                !mulligan_starts_(line, "    "))
                return true;
            if (mulligan_says(&clue, "^http/*") || mulligan_says(&clue, "^< http/*"))
                break;
            end = line - (line > texts[i]);
        }
    }
    return false;
}

#endif
