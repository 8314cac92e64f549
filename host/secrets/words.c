/* Comparing pieces of text, looking words up, and splitting names into words. */
#include "secrets/words.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define WORD_MAX 24

bool piece_is(struct piece piece, const char *word)
{
    return piece_length(piece) == strlen(word) && piece_ends_with(piece, word);
}

bool piece_ends_with(struct piece piece, const char *word)
{
    size_t length = strlen(word);

    /* The last letter settles nearly every case without a call. */
    if (piece_length(piece) < length || (piece.end[-1] | 0x20) != (word[length - 1] | 0x20))
        return false;
    return strncasecmp(piece.end - length, word, length) == 0;
}

bool piece_has(struct piece piece, const char *characters)
{
    for (const char *at = piece.start; at < piece.end; at++)
        if (strchr(characters, *at))
            return true;
    return false;
}

bool piece_has_only(struct piece piece, const char *characters)
{
    for (const char *at = piece.start; at < piece.end; at++)
        if (!strchr(characters, *at))
            return false;
    return true;
}

bool piece_is_in(struct word_list *list, struct piece word)
{
    size_t length = piece_length(word);
    char lower[WORD_MAX];

    if (!length || length > WORD_MAX)
        return false;
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)tolower((unsigned char)word.start[i]);
    return word_list_has(list, lower, length);
}

bool words_next(struct piece *name, struct piece *word)
{
    const char *at = name->start;

    while (at < name->end && !isalpha((unsigned char)*at))
        at++;
    word->start = at;
    while (at < name->end && isupper((unsigned char)*at))
        at++;
    if (at - word->start > 1 && at < name->end && islower((unsigned char)*at))
        at--;
    else
        while (at < name->end && islower((unsigned char)*at))
            at++;
    word->end = name->start = at;
    return word->end > word->start;
}
