/* What is known about programs. embed.py makes the tables from programs.ini. */
#ifndef KNOWLEDGE_PROGRAMS_H
#define KNOWLEDGE_PROGRAMS_H

#include <stdbool.h>

#include "util/array.h"

enum program_trait {
    PROGRAM_RESERVED = 1 << 0,       /* a builtin or a keyword of bash */
    PROGRAM_KEYWORD = 1 << 1,        /* a command may follow it */
    PROGRAM_DECLARATION = 1 << 2,    /* its arguments are assignments */
    PROGRAM_FOLDER_CHANGE = 1 << 3,  /* cd */
    PROGRAM_PRINTER = 1 << 4,        /* it prints its arguments */
    PROGRAM_FILELESS = 1 << 5,       /* it reads none of its arguments as a file */
    PROGRAM_PREPARATION = 1 << 6,    /* no command is about it */
    PROGRAM_TRIFLE = 1 << 7,         /* a command is about it only if it has nothing else */
    PROGRAM_INTERPRETER = 1 << 8,    /* its first operand is a script */
    PROGRAM_SHELL = 1 << 9,          /* its -c takes a shell command */
    PROGRAM_WRAPPER = 1 << 10,       /* it runs the command that follows its options */
    PROGRAM_OPERAND_FIRST = 1 << 11, /* a wrapper with one operand of its own: timeout 5m */
    PROGRAM_LAUNCHER = 1 << 12,      /* it runs a command that stands among its arguments */
};

/* What the value of an option is. An option that is not listed is taken to have none. */
enum option_role {
    ROLE_OPERAND, /* it is no option */
    ROLE_FLAG,    /* it is not listed */
    ROLE_OTHER,   /* its value is of no interest */
};

struct program_option {
    const char *name;
    enum option_role role;
};

struct program {
    const char *name;
    unsigned traits;                      /* of enum program_trait */
    const struct program_option *options; /* ends with a row of zeros; or NULL */
};

/* Where a program takes a password. */
struct password_option {
    const char *program; /* the start of its name: mysql is also mysqldump */
    const char *option;  /* empty if the password may stand in any argument */
    bool only_joined;    /* "mysql -p db" asks for the password */
    char after;          /* the password follows this character in the value */
};

extern const struct program programs[]; /* sorted by name */
extern const struct password_option password_options[];
extern const size_t program_count, password_option_count;
extern const char *const script_endings[]; /* ends with NULL */

/* By the word that runs it, such as /usr/bin/python3.11. One that is not known has no traits. */
NEVER_NULL const struct program *program_find(const char *word);

/* Whether it has any of the traits. */
static inline bool program_is(const char *word, unsigned traits)
{
    return program_find(word)->traits & traits;
}

/* Whether a file's name ends as that of a script does. */
bool program_has_script_ending(const char *path);

/* Reads a program's arguments as getopt_long(3) would. */
struct argument_reader {
    const struct program *program;
    struct strings rest;
    const char *letters; /* what is left of a cluster such as -fsSL, or NULL */
    bool only_operands;  /* "--" has been read */
};

struct argument {
    enum option_role role;
    const char *value; /* never NULL */
};

/* words has the program first, and must outlive the reader. */
struct argument_reader arguments_begin(struct strings words);
bool arguments_next(struct argument_reader *reader, struct argument *argument);

#endif
