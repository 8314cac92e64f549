/* Policies decide by the words and numbers of a message, so masking has to leave those alone. */
#include "secrets/values.h"

#include <ctype.h>
#include <string.h>

#define STATUS_DIGITS_MAX 3
#define NUMBER_DIGITS_MAX 5 /* ports, SQLSTATEs, seconds */

/* What a setting is set to, and what became of something. */
static struct word_list states = {
    .words = "aborted absent always anonymous auto bad basic bearer busy canceled cancelled closed "
             "debug default denied disabled empty enabled eof error exceeded expired fail failed "
             "failure false fatal forbidden found hidden incorrect info invalid malformed masked "
             "missing never nil no none not null off ok on optional redacted refused rejected "
             "required reset revoked success throttled timeout true unauthenticated unauthorized "
             "unavailable undefined unknown unreachable unset valid warn warning wrong yes"};

/* Other words that errors are made of, and stock passwords that are also the names of things. */
static struct word_list common_words = {
    .words = "access account address admin again allocate allowed already argument authenticate "
             "authentication authorization available await broken cannot capacity certificate "
             "client code command conflict connect connection could credential credentials data "
             "database deadline deadlock detected device directory disk does down exception "
             "exhausted exist exists exit fault file gateway grant guest handshake host http https "
             "internal interrupted json key killed later left limit local localhost lock locked "
             "login lost many memory module mysql name network new oauth operation overloaded pass "
             "password peer permission permitted pipe please port postgres postgresql process "
             "quota rate read redis remote request requests resolution resolve resource response "
             "retry returned root route server service signature slow socket space status string "
             "such syntax temporarily temporary test testing throttling time timed token too "
             "traceback transient unable unexpected user username write"};

static bool is_reference(struct piece value)
{
    struct piece name = {.start = value.start + 1, .end = value.end};

    if (*value.start == '$' && (*name.start == '{' || *name.start == '('))
        return true;
    if (*value.start == '$' && piece_length(name) == 1)
        return true;
    /* $TOKEN and $token are variables; $ecret1Word is not likely to be. */
    if (*value.start == '$')
        return piece_has_only(name, UPPER DIGITS "_$:") || piece_has_only(name, LOWER "_$:");
    if (*value.start == '<' || *value.start == '[')
        return piece_has_only(name, LOWER UPPER "_-]>");
    return piece_is(value, "%s") || (*value.start == '{' && *name.start == '{');
}

static bool is_path(struct piece value)
{
    const char *first_slash = value.start + strspn(value.start, ".~");

    return first_slash < value.end && *first_slash == '/' &&
           piece_has_only(value, LOWER UPPER DIGITS "/._-~") && !value_looks_like_key(value);
}

bool value_is_harmless(struct piece value)
{
    if (piece_has_only(value, "*.,:;(){}[]\\"))
        return true;
    if (piece_length(value) <= STATUS_DIGITS_MAX && piece_has_only(value, DIGITS))
        return true;
    return is_reference(value) || is_path(value) || piece_is_in(&states, value);
}

/* 3600, 0.05, 300s */
static bool is_small_number(struct piece value)
{
    static struct word_list units = {.words = "ms s sec m min h d k kb mb g gb"};
    struct piece unit = value;

    while (unit.start < unit.end && is_one_of(*unit.start, DIGITS "."))
        unit.start++;
    if (unit.start == value.start || unit.start - value.start > NUMBER_DIGITS_MAX)
        return false;
    return unit.start == unit.end || piece_is_in(&units, unit);
}

bool value_is_common(struct piece value)
{
    return value_is_harmless(value) || is_small_number(value) || piece_is_in(&common_words, value);
}

bool value_reads_as_error(struct piece value)
{
    struct piece word;

    if (value_is_common(value))
        return true;
    if (*value.start == 'E' && piece_length(value) < 16 && piece_has_only(value, UPPER "_"))
        return true;
    if (!piece_has_only(value, LOWER UPPER "_. "))
        return false;
    while (words_next(&value, &word))
        if (piece_is_in(&states, word) || piece_is(word, "exception"))
            return true;
    return false;
}

bool value_looks_random(struct piece value)
{
    size_t changes = 0;

    if (!piece_has_only(value, LOWER UPPER DIGITS "+/=_-"))
        return false;
    for (const char *at = value.start; at + 1 < value.end; at++) {
        unsigned char left = at[0], right = at[1];

        if (isalnum(left) && isalnum(right))
            changes += !isdigit(left) != !isdigit(right) || (islower(left) && isupper(right));
    }
    return changes >= 4 && changes * 5 >= piece_length(value);
}

bool value_looks_like_key(struct piece value)
{
    return value_looks_random(value) && piece_has(value, LOWER) && piece_has(value, UPPER);
}
