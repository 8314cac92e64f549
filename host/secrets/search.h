/* A search of clean text for secrets that show by their shape or by where they stand. */
#ifndef SECRETS_SEARCH_H
#define SECRETS_SEARCH_H

#include "secrets/words.h"

typedef ARRAY(struct piece) piece_array;

struct search {
    const char *text;
    bool is_command;    /* so what follows --password is no word of a sentence */
    piece_array hidden; /* in any order; they may overlap */
    piece_array values; /* what is also to be hidden wherever else it shows */
};

/* Each of these looks for one kind of shape, in a file of that name. */
void search_pairs(struct search *search);
void search_arguments(struct search *search);
void search_shapes(struct search *search);

void search_finish(struct search *search);

/* Hides a piece where it stands. */
void search_hide(struct search *search, struct piece piece);
/* Hides a value here and wherever else it shows, unless it is harmless. */
void search_hide_value(struct search *search, struct piece value);

/* Whether a quoted value begins here: "x", 'x', Python's b'x' or the shell's $'x'. */
bool search_read_quoted(const char *at, struct piece *inner);

/* The end of a value without quotes: a blank, or what ends it in a command or a query. */
const char *search_word_end(const char *at);

/* The value without the punctuation that a sentence or a structure puts behind it. */
struct piece search_trim(struct piece value);

#endif
