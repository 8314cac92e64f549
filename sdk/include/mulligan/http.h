/* Header-only help for reading what HTTP clients print: the status, and Retry-After. */
#ifndef MULLIGAN_HTTP_H
#define MULLIGAN_HTTP_H

#include <mulligan/clues.h>

#include <strings.h>
#include <time.h>

/* The C library has these, but declares them only on request. */
#ifndef _GNU_SOURCE
char *strcasestr(const char *text, const char *part);
char *strptime(const char *text, const char *format, struct tm *time);
time_t timegm(struct tm *time);
#endif

/* The names of RFC 9110 and its forerunners, as phrases. Ends with a status of 0. */
struct mulligan_status_name_ {
    int status;
    const char *name;
};

static inline const struct mulligan_status_name_ *mulligan_status_names_(void)
{
    /* clang-format off */
    static const struct mulligan_status_name_ names[] = {
        {400, "bad request"}, {400, "badrequest"}, {400, "invalid_argument"}, {401, "unauthorized"},
        {401, "unauthorised"}, {402, "payment required"}, {403, "forbidden"}, {403, "permission*"},
        {404, "not found"}, {404, "notfound"}, {404, "not_found"}, {405, "method not allowed"},
        {406, "not acceptable"}, {407, "proxy authentication"}, {408, "request time*"}, {409, "conflict"},
        {410, "gone"}, {411, "length required"}, {412, "precondition failed"}, {413, "request entity"},
        {413, "payload too"}, {413, "content too"}, {414, "uri too long"}, {415, "unsupported media"},
        {416, "range not"}, {416, "requested range"}, {421, "misdirected"}, {422, "unprocessable"},
        {423, "locked"}, {425, "too early"}, {426, "upgrade required"}, {429, "too many requests"},
        {429, "toomanyrequests"}, {429, "resource*exhausted"}, {451, "unavailable for legal"},
        {500, "internal*"}, {501, "not implemented"}, {501, "unsupported method"}, {502, "bad gateway"},
        {502, "badgateway"}, {502, "proxy error"}, {503, "service unavailable"}, {503, "serviceunavailable"},
        {503, "service temporarily"}, {503, "slow down"}, {503, "unavailable"}, {503, "backend*"},
        {504, "gateway time*"}, {504, "gatewaytimeout"}, {507, "insufficient storage"},
        {509, "bandwidth limit"}, {529, "overloaded"}, {0, NULL}};
    /* clang-format on */

    return names;
}

/* Whether a text, up to end, ends in some whole words. */
static inline bool mulligan_ends_in_(const char *text, const char *end, const char *words)
{
    size_t size = strlen(words);

    if ((size_t)(end - text) < size || memcmp(end - size, words, size) != 0)
        return false;
    return end - size == text || !mulligan_is_lower_(*words) ||
           !mulligan_is_lower_(*(end - size - 1));
}

/* Whether the status at a place has its name beside it: "404 Not Found", "Not Found - 404". */
static inline bool mulligan_names_status_(int status, const char *text, const char *at)
{
    const char *after = at + 3 + strspn(at + 3, " :-,('\")]"), *before = at;

    while (before > text && strchr(" :-([", before[-1]))
        before--;
    for (const struct mulligan_status_name_ *row = mulligan_status_names_(); row->status; row++) {
        if (row->status != status)
            continue;
        if (mulligan_match_(after, row->name) || mulligan_ends_in_(text, before, row->name))
            return true;
    }
    if (mulligan_match_(after, status < 500 ? "client error" : "server error"))
        return true;
    /* As API clients print a status: before "error", a JSON body, or the request. */
    return mulligan_match_(after, "error response*") || mulligan_match_(after, "status code") ||
           mulligan_match_(after, "response") || mulligan_starts_(at + 3, " {") ||
           mulligan_starts_(at + 3, " )") || mulligan_starts_(at + 3, " get _") ||
           mulligan_starts_(at + 3, " post _");
}

/* Whether the words just before a number announce a status. */
static inline bool mulligan_announces_status_(int status, const char *text, const char *at)
{
    /* clang-format off */
    static const char *const cues[] = {
        "http", "http/1.0", "http/1.1", "http/2", "http/2.0", "http/3", "http error", "httperror", "http code",
        "http_code", "httpcode", "httpstatus", "httpstatuscode", "returned error", "status", "status code",
        "statuscode", "status_code", "status was", "status code was", "status of", "status code of",
        "response code", "responsecode", "response_code", "response", "awaiting response...", "responded with",
        "responded", "server returned", "error occurred", "code e", "npm error", "npm err!", "), got", "_, got",
        "received code", "returned code", "got code", "return code is", "indicate success", "api error", "apierror", "googleapi: error",
        "get", "put", "post", "head", "fetch", "status error", "client error", "server error", "request failed",
        "serviceexception", "apiexception", "httpexception", "responseerror", "err_pnpm_fetch_", NULL};
    /* Programs have codes of their own, so these count only for statuses that are often met. */
    static const char *const weak_cues[] = {
        "code", "errorcode", "error", "exception", "returned", "received", "failed with", "failed", NULL};
    static const int common[] = {400, 401, 403, 404, 408, 409, 413, 422, 429, 500, 502, 503, 504, 520, 521,
                                 522, 523, 524, 529, 0};
    /* clang-format on */
    const char *end = at;
    const int *known = common;

    while (end > text && strchr(" :=>('\"[\\", end[-1]))
        end--;
    if (at - end >= 2 && (mulligan_starts_(end, "==") || mulligan_starts_(end, " ==")))
        return false; /* quoted code */
    if (mulligan_ends_in_(text, end, "exit status") || mulligan_ends_in_(text, end, "exit code") ||
        mulligan_ends_in_(text, end, "exited with status") ||
        mulligan_ends_in_(text, end, "exited with code"))
        return false;
    for (const char *const *cue = cues; *cue; cue++)
        if (mulligan_ends_in_(text, end, *cue))
            return true;
    while (*known && *known != status)
        known++;
    for (const char *const *cue = weak_cues; *known && *cue; cue++) {
        size_t size = strlen(*cue);

        /* The end of a word will do, as in "RateLimitError: 429". */
        if ((size_t)(end - text) >= size && memcmp(end - size, *cue, size) == 0)
            return true;
    }
    return false;
}

/* Whether three digits are a size, a time, a line number, an id, or part of a longer number. */
static inline bool mulligan_is_quantity_(const char *text, const char *at)
{
    static const char *const units[] = {" bytes", " ms",    " kb",    " mb",    " gb", " rows",
                                        " files", " items", " tests", " lines", "%",   NULL};

    if (mulligan_is_word_byte_(at[3]))
        return true;
    if (at[3] && strchr(".,-", at[3]) && mulligan_is_digit_(at[4]))
        return true;
    for (const char *const *unit = units; *unit; unit++)
        if (mulligan_starts_(at + 3, *unit))
            return true;
    return mulligan_ends_in_(text, at, "id ") || mulligan_ends_in_(text, at, "line ") ||
           mulligan_ends_in_(text, at, "_:");
}

/*
 * The last status from 400 to 599 in a line that is in lower case, or 0. A number counts only where
 * it is announced as a status or stands beside its name, so a line number, a port or a size is
 * none.
 */
static inline int mulligan_http_status_in(const char *text)
{
    int found = 0;

    for (const char *at = text; (at = strpbrk(at, "0123456789")); at += strspn(at, "0123456789")) {
        bool starts_word = at == text || !mulligan_is_word_byte_(at[-1]);
        int status;

        if (strspn(at, "0123456789") != 3 || *at < '4' || *at > '5')
            continue;
        if (mulligan_is_quantity_(text, at))
            continue;
        status = (int)strtol(at, NULL, 10);
        if (mulligan_announces_status_(status, text, at) ||
            (starts_word && mulligan_names_status_(status, text, at)))
            found = status;
    }
    return found;
}

/* The same for a clue. */
static inline int mulligan_http_status(const struct mulligan_clue *clue)
{
    if (clue->http_status_ != MULLIGAN_UNSET)
        return clue->http_status_;
    return mulligan_http_status_in(clue->text);
}

/* A date in any of HTTP's three forms, in Unix milliseconds; or MULLIGAN_UNSET. */
static inline int64_t mulligan_http_date_(const char *at)
{
    static const char *const forms[] = {
        "%a, %d %b %Y %H:%M:%S", /* Sun, 06 Nov 1994 08:49:37 GMT */
        "%a, %d-%b-%y %H:%M:%S", /* Sunday, 06-Nov-94 08:49:37 GMT */
        "%a %b %d %H:%M:%S %Y",  /* Sun Nov  6 08:49:37 1994 */
    };

    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        struct tm time;

        memset(&time, 0, sizeof time);
        if (strptime(at, forms[i], &time) && time.tm_year >= 70)
            return (int64_t)timegm(&time) * 1000;
    }
    return MULLIGAN_UNSET;
}

/* A header's last value that is a number or a date, if it is of the last response; else NULL. */
static inline const char *mulligan_header_(const char *text, const char *name)
{
    const char *found = NULL;

    for (const char *at = text; (at = strcasestr(at, name));) {
        at += strlen(name);
        at += strspn(at, " :=>,['\"\\");
        if (mulligan_is_digit_(*at) || mulligan_http_date_(at) != MULLIGAN_UNSET)
            found = at;
    }
    for (const char *at = found; at && (at = strcasestr(at, "http/"));) {
        at += strlen("http/");
        at += strspn(at, "0123456789.");
        if (*at == ' ' && strspn(at + 1, "0123456789") == 3)
            return NULL;
    }
    return found;
}

/* Reads a number such as 1,500.25, and returns it in thousandths. */
static inline int64_t mulligan_thousandths_(const char **at)
{
    const int64_t most = 1000000000;
    int64_t number = 0;

    for (; mulligan_is_digit_(**at); (*at)++) {
        number = number < most ? number * 10 + (**at - '0') : most;
        if ((*at)[1] == ',' && strspn(*at + 2, "0123456789") == 3)
            (*at)++;
    }
    number = (number < most ? number : most) * 1000;
    *at += **at == '.';
    for (int64_t worth = 100; mulligan_is_digit_(**at); worth /= 10)
        number += (*(*at)++ - '0') * worth;
    return number;
}

/* Reads a unit of time, and returns its milliseconds; or 0 if none stands here. */
static inline int64_t mulligan_unit_(const char **at)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"ms", 1},        {"millisecond", 1}, {"s", 1000},      {"sec", 1000},
                 {"second", 1000}, {"m", 60000},       {"min", 60000},   {"minute", 60000},
                 {"h", 3600000},   {"hr", 3600000},    {"hour", 3600000}};
    const char *word = *at + (**at == ' ');
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    size_t singular = length > 2 && (word[length - 1] | 0x20) == 's' ? length - 1 : length;

    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (strlen(units[i].name) == singular && strncasecmp(word, units[i].name, singular) == 0) {
            *at = word + length;
            return units[i].ms;
        }
    }
    return 0;
}

/* "30", and in a message also "500ms" or "1 minute and 30 seconds"; but no time of day or date. */
static inline int64_t mulligan_wait_(const char *at)
{
    int64_t number = mulligan_thousandths_(&at), wait_ms = 0;
    int64_t unit_ms = mulligan_unit_(&at), last_unit_ms = INT64_MAX;

    if (!unit_ms)
        return *at == '-' || *at == ':' || *at == '/' ? MULLIGAN_UNSET : number;
    while (unit_ms && unit_ms < last_unit_ms) {
        wait_ms += number * unit_ms / 1000;
        last_unit_ms = unit_ms;
        at += strspn(at, ", ");
        at += strncmp(at, "and ", 4) == 0 ? 4 : 0;
        number = mulligan_thousandths_(&at);
        unit_ms = mulligan_unit_(&at);
    }
    return wait_ms;
}

/*
 * The wait in milliseconds that a text asks for under a name such as "retry-after", as a duration
 * or a date; or MULLIGAN_UNSET. now_ms is Unix time.
 */
static inline int64_t mulligan_asked_wait(const char *text, const char *name, int64_t now_ms)
{
    const char *value = mulligan_header_(text, name), *date;
    int64_t then_ms;

    if (!value)
        return MULLIGAN_UNSET;
    then_ms = mulligan_http_date_(value);
    if (then_ms == MULLIGAN_UNSET)
        return mulligan_wait_(value);
    /* By the server's own clock, where it shows. */
    date = mulligan_header_(text, "date:");
    if (date && mulligan_http_date_(date) != MULLIGAN_UNSET)
        now_ms = mulligan_http_date_(date);
    return then_ms > now_ms ? then_ms - now_ms : 0;
}

/* The wait that a Retry-After in the output asks for, in milliseconds, or MULLIGAN_UNSET. */
static inline int64_t mulligan_retry_after(const struct mulligan_failure *failure)
{
    static const char *const names[] = {"retry-after", "retry_after", "retry after", "try again in",
                                        "retrydelay"};
    int64_t wait_ms = MULLIGAN_UNSET;

    if (MULLIGAN_HAS(failure, retry_after_ms) && failure->retry_after_ms > 0)
        return failure->retry_after_ms;
    for (size_t i = 0; i < sizeof names / sizeof *names && wait_ms == MULLIGAN_UNSET; i++) {
        wait_ms = mulligan_asked_wait(failure->stderr_tail, names[i], failure->ended_ms);
        if (wait_ms == MULLIGAN_UNSET)
            wait_ms = mulligan_asked_wait(failure->stdout_tail, names[i], failure->ended_ms);
    }
    return wait_ms;
}

/* Whether a 400 or 403 is really a request to slow down, going by the clues. */
static inline bool mulligan_is_throttled(const struct mulligan_failure *failure)
{
    /* clang-format off */
    static const char *const signs[] = {
        "throttl*", "rate limit", "rate-limited", "rate limited", "*ratelimitexceeded*", "rate exceeded",
        "*requestlimitexceeded*", "slowdown", "too many requests", "*toomanyrequests*",
        "*throughputexceeded*", "x-ratelimit-remaining: 0", "retry-after:", NULL};
    /* clang-format on */
    struct mulligan_clues clues;

    mulligan_find_clues(failure, &clues);
    if (!mulligan_is_read_(failure))
        mulligan_add_last_lines_(&clues, failure->stdout_tail); /* the response's body */
    for (size_t i = 0; i < clues.count; i++)
        if (!clues.all[i].behind && mulligan_says_any(&clues.all[i], signs))
            return true;
    return false;
}

#endif
