#include "failure/shapes.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define NAME_MAX_BYTES 80
#define QUOTES "\"'`"

struct search {
    const char *text;
    span_array *spans;
};

/* Whether a word is one of those in a list of "|words|", or with whole unset, ends in one. */
static bool among(const char *list, const char *word, size_t length, bool whole)
{
    for (const char *item = list + 1; *item;) {
        size_t size = strcspn(item, "|");

        if ((whole ? size == length : size <= length) &&
            strncasecmp(word + length - size, item, size) == 0)
            return true;
        item += size + 1;
    }
    return false;
}

bool shapes_secret_name(const char *name, size_t length)
{
    bool secret = false;

    for (size_t start = 0, end; start < length; start = end + 1) {
        for (end = start; end < length && isalpha((unsigned char)name[end]);)
            end++;
        if (end - start < 3)
            continue;
        if (among("|token|key|keys|password|passwd|passphrase|secret|secrets|credential|"
                  "credentials|signature|authorization|cookie|",
                  name + start, end - start, false) ||
            among("|pass|auth|pat|sig|", name + start, end - start, true) ||
            (start && among("|pwd|", name + start, end - start, true)))
            secret = true;
        else if (secret &&
                 among("|file|path|dir|sock|url|name|type|user|", name + start, end - start, true))
            secret = false;
    }
    return secret;
}

static const char *found(struct search *search, const char *start, const char *end)
{
    /* "$TOKEN" names a secret and is none. */
    if (end > start && !(start[0] == '$' &&
                         (isalpha((unsigned char)start[1]) || start[1] == '{' || start[1] == '(')))
        array_push(search->spans, (struct span){start - search->text, end - search->text});
    return end;
}

/* A quoted value, or one that runs up to any of the stops. */
static const char *found_value(struct search *search, const char *value, const char *stops)
{
    if (*value == '\\' && value[1] == '"')
        value++;
    if (*value && strchr(QUOTES, *value))
        return found(search, value + 1, value + 1 + strcspn(value + 1, (char[]){*value, '\n', 0}));
    return found(search, value, value + strcspn(value, stops));
}

/* After "://": user:password@host, or token@host. */
static const char *find_in_url(struct search *search, const char *start)
{
    const char *colon = NULL, *last_at = NULL, *at = start;

    for (; *at && !strchr(" \t\n\"<>", *at); at++) {
        /* A password may hold a slash that should have been escaped; a port is only digits. */
        if (*at == '/' && (last_at || !colon || at[-1] == ':' || *start == '[' ||
                           colon + 1 + strspn(colon + 1, "0123456789") == at))
            break;
        if (*at == ':' && !colon)
            colon = at;
        if (*at == '@')
            last_at = at;
    }
    return last_at ? found(search, start, last_at) : start;
}

static const char *name_start(const struct search *search, const char *end)
{
    const char *start = end;

    while (start > search->text && end - start < NAME_MAX_BYTES &&
           (isalnum((unsigned char)start[-1]) || start[-1] == '_' || start[-1] == '-'))
        start--;
    return start;
}

static bool has_scheme(const char *value)
{
    return among("|bearer|basic|token|digest|", value, strcspn(value, " \n"), true);
}

/* Around a ":" or "=>": a header, or a field of a dumped structure. */
static const char *find_in_field(struct search *search, const char *mark, const char *value)
{
    const char *end = mark - (mark > search->text && mark[-1] == ' ' && *mark == '='), *name;
    bool quoted = end > search->text && strchr(QUOTES, end[-1]), header;

    end -= quoted;
    name = name_start(search, end);
    if (!shapes_secret_name(name, end - name) || among("|key|keys|", name, end - name, true))
        return value;
    value += strspn(value, " \t");
    header =
        memchr(name, '-', end - name) || among("|authorization|cookie|", name, end - name, true);
    /* Neither "invalid token: expired" nor "failed to get authorization: timeout" holds one. */
    if (header && !quoted && islower((unsigned char)*name) && name - search->text > 1 &&
        name[-1] == ' ' && islower((unsigned char)name[-2]) && !has_scheme(value))
        return value;
    if (header || (quoted && *value && strchr(QUOTES, *value)))
        return found_value(search, value, "\n\"'");
    return value;
}

/* Around a "=": PGPASSWORD=x, --token=x, ?api_key=x. */
static const char *find_in_assignment(struct search *search, const char *mark)
{
    const char *name = name_start(search, mark);
    bool in_query = name > search->text && (name[-1] == '?' || name[-1] == '&');

    if (mark[1] == '=' || !shapes_secret_name(name, mark - name) ||
        (!in_query && among("|key|keys|--key|sig|pass|", name, mark - name, true)))
        return mark + 1;
    return found_value(search, mark + 1, in_query ? " \t\n&\"'<>)" : " \t\n&\"';");
}

/* --password x, -u user:password */
static void find_in_options(struct search *search)
{
    for (const char *at = search->text; (at = strstr(at, " -"));) {
        const char *name = at + 1, *value;
        size_t length = strcspn(name, " \t\n=");

        at = name + length;
        value = at + strspn(at, " \t");
        if (value == at || *value == '-')
            continue;
        if (among("|-u|--user|--proxy-user|", name, length, true)
                ? memchr(value, ':', strcspn(value, " \t\n")) != NULL
                : name[1] == '-' && shapes_secret_name(name, length) &&
                      !among("|--key|", name, length, true))
            at = found_value(search, value, " \t\n");
    }
}

void shapes_find(const char *text, bool command, span_array *spans)
{
    struct search search = {text, spans};

    for (const char *at = text; (at = strpbrk(at, ":="));) {
        if (at[0] == ':' && at[1] == '/' && at[2] == '/')
            at = find_in_url(&search, at + 3);
        else if (at[0] == ':' || at[1] == '>')
            at = find_in_field(&search, at, at + 1 + (at[0] == '='));
        else
            at = find_in_assignment(&search, at);
    }
    for (const char *at = text; (at = strstr(at, "Bearer "));) {
        const char *token = at + strlen("Bearer ");

        at = token + strcspn(token, " \t\n,;" QUOTES);
        if (at - token >= 16)
            found(&search, token, at);
    }
    if (command)
        find_in_options(&search);
}
