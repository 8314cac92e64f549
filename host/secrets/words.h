/* Pieces of text, and the words that make up a name such as dbPassword or DB_PASSWORD. */
#ifndef SECRETS_WORDS_H
#define SECRETS_WORDS_H

#include "util/word_list.h"

#include <stdbool.h>
#include <string.h>

/* A borrowed piece of a text. */
struct piece {
    const char *start, *end;
};

static inline size_t piece_length(struct piece piece)
{
    return piece.end - piece.start;
}

static inline struct piece piece_at(const char *start, size_t length)
{
    return (struct piece){.start = start, .end = start + length};
}

static inline struct piece piece_of(const char *text)
{
    return piece_at(text, strlen(text));
}

/* These two ignore letter case. The word is not empty. */
bool piece_is(struct piece piece, const char *word);
bool piece_ends_with(struct piece piece, const char *word);

/* Whether the piece has one of the characters; whether it has only those. */
bool piece_has(struct piece piece, const char *characters);
bool piece_has_only(struct piece piece, const char *characters);

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define QUOTES "\"'`"

/* Like strchr(), but a NUL is in no set. */
static inline bool is_one_of(char character, const char *set)
{
    for (; *set; set++)
        if (*set == character)
            return true;
    return false;
}

/* The list is in lower case, and the word in any. */
bool piece_is_in(struct word_list *list, struct piece word);

/* Takes the next run of letters off a name. A capital begins a word: "APIKey" is API and Key. */
bool words_next(struct piece *name, struct piece *word);

#endif
