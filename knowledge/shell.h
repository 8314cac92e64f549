/*
 * Splits a shell command into simple commands and their words. It is no shell parser: it knows
 * quotes, variables, redirections, substitutions and here-documents, and runs nothing.
 */
#ifndef KNOWLEDGE_SHELL_H
#define KNOWLEDGE_SHELL_H

#include <stdbool.h>

#include "util/array.h"

/* Stands in a word for what cannot be known, such as the output of $(date). */
#define WORD_UNKNOWN '\1'

enum word_role {
    WORD_ARGUMENT, /* or the program, or an assignment before it */
    WORD_SOURCE,   /* behind < */
    WORD_TARGET,   /* behind > or >> */
    WORD_TEXT,     /* a here-document or here-string */
};

struct shell_word {
    char *text; /* without its quotes, and with the values of its variables */
    enum word_role role;
    bool is_pattern; /* it has a *, ? or [ outside quotes */
    bool has_braces; /* it has a { outside quotes, or a variable that stands for several values */
};

struct shell_step {
    ARRAY(struct shell_word) words;
    bool is_piped; /* another command reads what it prints */
};

struct shell_reader {
    /* NULL if it is not known. Sets *several if the value is a list of choices: "{a,b}". */
    const char *(*value_of)(void *data, const char *name, size_t length, bool *several);
    /* The command lasts for the call. */
    void (*on_step)(void *data, const struct shell_step *command);
    /* At the start and the end of a subshell. */
    void (*on_subshell)(void *data, bool begins);
    void *data;
    int depth; /* of calls of shell_read(); 0 at first */
};

/* The callbacks may call it again, for a command within a word. */
void shell_read(struct shell_reader *reader, const char *text);

#endif
