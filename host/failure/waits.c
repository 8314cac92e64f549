/* Reads Retry-After, its likes in words and in milliseconds, and the headers of rate limits. */
#include "failure/waits.h"

#include "secrets/pattern.h"
#include "types/failure.h"
#include "util/format.h"

#include <mulligan/http.h>
#include <mulligan/options.h>

/* A reset above these is a time in Unix seconds or milliseconds, and not a duration. */
#define EARLIEST_UNIX_SECONDS 1e9
#define EARLIEST_UNIX_MS 1e12
#define WAIT_MAX_MS 1e12
#define LIMITS_MAX 16

#define HEADER_VALUE "[\"']?\\s*[:=]\\s*[\"'\\[]*"

static bool find_last(struct pattern *pattern, struct piece text, struct piece *groups)
{
    struct piece found[PATTERN_GROUPS];
    size_t from = 0;

    while (pattern_find(pattern, text, from, found) == PATTERN_MATCH) {
        memcpy(groups, found, sizeof found);
        from = found[0].end - text.start;
    }
    return from > 0;
}

static struct short_text text_of(struct piece piece)
{
    return short_printf("%.*s", (int)piece_length(piece), piece.start);
}

/* What an earlier response asked for is over. */
static struct piece last_response(const char *text)
{
    static struct pattern status_line = {.text = "\\bHTTP/[\\d.]++ \\d{3}\\b"};
    struct piece rest = piece_of(text), groups[PATTERN_GROUPS];

    if (strstr(text, "HTTP/") && find_last(&status_line, rest, groups))
        rest.start = groups[0].start;
    return rest;
}

/* Returns otherwise_ms if the text is no such time. */
static int64_t read_time_ms(const char *text, const char *form, int64_t otherwise_ms)
{
    struct tm time = {0};

    return strptime(text, form, &time) ? (int64_t)timegm(&time) * 1000 : otherwise_ms;
}

/* By the server's own clock, where that shows. */
static int64_t server_now_ms(struct piece response, int64_t now_ms)
{
    static struct pattern date = {.text = "(?i)\\bdate" HEADER_VALUE "(\\w{3}, .{20})"};
    struct piece groups[PATTERN_GROUPS];

    if (!find_last(&date, response, groups))
        return now_ms;
    return read_time_ms(text_of(groups[1]).text, "%a, %d %b %Y %H:%M:%S", now_ms);
}

/* 30, 6m0s, a Unix time, or 2027-01-01T12:00:00Z. */
static int64_t read_reset(const char *value, int64_t now_ms)
{
    char *end;
    double number = strtod(value, &end);
    int64_t wait_ms;

    if (*end == '-')
        return read_time_ms(value, "%Y-%m-%dT%H:%M:%S", now_ms) - now_ms;
    if (*end)
        return mulligan_parse_duration(value, &wait_ms) == 0 ? wait_ms : 0;
    if (number >= EARLIEST_UNIX_MS)
        number -= (double)now_ms;
    else
        number = number * 1000 - (number >= EARLIEST_UNIX_SECONDS ? (double)now_ms : 0);
    return (int64_t)MIN(number, WAIT_MAX_MS);
}

/* Of the limit whose header for what remains is BEFORE "remaining" AFTER. */
static int64_t find_reset(struct piece response, struct piece before, struct piece after,
                          int64_t now_ms)
{
    static struct pattern reset = {
        .text =
            "(?i)(?<![\\w-])([\\w-]{0,40}?)reset([\\w-]{0,40}+)" HEADER_VALUE "(\\d[\\w.:-]*+)"};
    struct piece groups[PATTERN_GROUPS];

    for (size_t from = 0; pattern_find(&reset, response, from, groups) == PATTERN_MATCH;
         from = groups[0].end - response.start)
        if (strcasecmp(text_of(groups[1]).text, text_of(before).text) == 0 &&
            strcasecmp(text_of(groups[2]).text, text_of(after).text) == 0)
            return read_reset(text_of(groups[3]).text, now_ms);
    return 0;
}

/* The longest among the limits of which nothing remains. */
static int64_t wait_for_limits(struct piece response, int64_t now_ms)
{
    static struct pattern spent = {.text = "(?i)(?<![\\w-])([\\w-]{0,20}?rate-?limit[\\w-]{0,12}?)"
                                           "remaining([\\w-]{0,20}+)" HEADER_VALUE
                                           "0(?:\\.0)?(?![\\d.])"};
    /* The IETF's drafts have it all in one header. */
    static struct pattern combined = {.text = "(?i)(?:\\bratelimit:|\\G(?!\\A)).{0,200}?\\b(?:r|"
                                              "remaining)=0[;,] ?(?:t|reset)=(\\d++)"};
    struct piece groups[PATTERN_GROUPS];
    int64_t wait_ms = 0, reset_ms;
    size_t from = 0;

    now_ms = server_now_ms(response, now_ms);
    for (size_t at = 0; pattern_find(&combined, response, at, groups) == PATTERN_MATCH;
         at = groups[0].end - response.start) {
        reset_ms = read_reset(text_of(groups[1]).text, now_ms);
        wait_ms = MAX(wait_ms, reset_ms);
    }
    for (int i = 0; i < LIMITS_MAX && pattern_find(&spent, response, from, groups) == PATTERN_MATCH;
         i++) {
        reset_ms = find_reset(response, groups[1], groups[2], now_ms);
        wait_ms = MAX(wait_ms, reset_ms);
        from = groups[0].end - response.start;
    }
    return wait_ms;
}

#define DURATION "(\\d[\\d,.]*+ ?(?:ms\\b|[smh](?![a-z])|sec|min|milli|hr|hour).{0,30})"

/* Some phrases mean a wait only in an error, or in the answer that came with a refusal. */
static int64_t wait_in_words(struct piece text, bool is_about_error)
{
    /* "Will retry in 2 seconds" is what a client says of itself. */
    static struct pattern plain = {
        .text = "(?i)(?<!will |'ll )\\b(?:retry (?:again )?|try again )(?:in|after) " DURATION};
    static struct pattern loose = {.text =
                                       "(?i)\\b(?:available in|resets? in|please wait) " DURATION};
    static struct pattern seconds = {
        .text = "(?i)\\bretry(?: after|_delay \\{\\s*+seconds:) (\\d.{0,20})"};
    struct piece groups[PATTERN_GROUPS];

    if (find_last(&plain, text, groups) || find_last(&seconds, text, groups) ||
        (is_about_error && find_last(&loose, text, groups)))
        return mulligan_asked_wait(short_printf("in %s", text_of(groups[1]).text).text, "in ", 0);
    return 0;
}

static int64_t wait_in_text(const char *text, bool is_about_error, int64_t now_ms)
{
    static struct pattern milliseconds = {.text = "(?i)retry-after-ms" HEADER_VALUE "(\\d{1,12})"};
    struct piece response = last_response(text), groups[PATTERN_GROUPS];

    if (strcasestr(text, "after-ms") && find_last(&milliseconds, response, groups))
        return strtoll(groups[1].start, NULL, 10);
    if (strcasestr(text, "ratelimit") || strcasestr(text, "rate-limit")) {
        int64_t wait_ms = wait_for_limits(response, now_ms);

        if (wait_ms > 0)
            return wait_ms;
    }
    return *text ? wait_in_words(response, is_about_error) : 0;
}

/* Most texts have none of the words, and one search for all of them shows that. */
static bool may_ask(const char *text)
{
    static struct pattern words = {.text = "(?i)retry.?(?:after|delay|in |again)|try again "
                                           "[ia]|rate-?limit|available in|resets? in|please wait"};
    struct piece groups[PATTERN_GROUPS];

    return *text && pattern_find(&words, piece_of(text), 0, groups) != PATTERN_NO_MATCH;
}

int64_t waits_asked(const struct mulligan_failure *failure)
{
    const char *const texts[] = {failure->error_message, failure->stderr_tail,
                                 failure->stdout_tail};
    bool was_refused = failure->http_status == HTTP_TOO_MANY_REQUESTS;
    int64_t wait_ms;

    if (!may_ask(texts[0]) && !may_ask(texts[1]) && !may_ask(texts[2]))
        return 0;
    wait_ms = mulligan_retry_after(failure);
    for (size_t i = 0; i < LENGTH(texts) && wait_ms <= 0; i++)
        wait_ms = wait_in_text(texts[i], i == 0 || was_refused, failure->ended_ms);
    return MAX(wait_ms, 0);
}
