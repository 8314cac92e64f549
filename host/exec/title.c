/* Picks the program that a command is about, and what that program works on. */
#include "exec/title.h"

#include "util/format.h"
#include "util/path.h"
#include "util/text.h"

#include <ctype.h>
#include <shell.h>
#include <string.h>

#define TITLE_MAX 60 /* characters */

/*
 * Each list has a blank around every name. Wrappers and keywords are followed by another command.
 */
static const char wrappers[] = " ! { if then elif else while until do time exec command env sudo "
                               "doas nice ionice chrt taskset nohup setsid stdbuf timeout flock "
                               "chronic ";
static const char preparations[] =
    " cd pushd popd set shopt export declare local readonly unset "
    "umask ulimit trap source . for case fi done esac } test [ [[ exit ";
/* These name a command only if it has nothing else. */
static const char trifles[] = " : true false echo printf mkdir sleep read ";
static const char shells[] = " sh bash dash zsh ksh ";
/* Options of wrappers that take a word, as in "sudo -u deploy". Numbers are skipped in any case. */
static const char wrapper_options[] = " -u -g -C -s --user --unset --chdir --signal ";

struct naming {
    struct shell_reader reader;
    char *title;
    int rank; /* of that title; a higher one replaces it */
    int subshells;
};

static bool is_among(const char *list, const char *name)
{
    return *name && !strchr(name, ' ') && strstr(list, short_printf(" %s ", name).text);
}

static bool is_assignment(const char *word)
{
    size_t length = strcspn(word, "=/");

    return *word != '-' && word[length] == '=';
}

/* The index of the program among the words, behind assignments and wrappers. */
static size_t find_program(const struct strings *words)
{
    const char *wrapper = NULL;

    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];

        if (is_among(wrappers, path_base(word))) {
            wrapper = path_base(word);
        } else if (wrapper && *word == '-') {
            i += is_among(wrapper_options, word);
        } else if (is_assignment(word) || (wrapper && isdigit((unsigned char)*word))) {
            continue;
        } else if (wrapper && strcmp(wrapper, "flock") == 0) {
            wrapper = ""; /* that was its lock file */
        } else {
            return i;
        }
    }
    return words->count;
}

static bool is_presentable(const char *word)
{
    return *word && *word != '-' && !strchr(word, WORD_UNKNOWN) && !strpbrk(word, " \t\n*");
}

/* The host of a URL, without credentials or port. Returns false if the word is none. */
static bool add_host(struct buf *title, const char *word)
{
    const char *host = strstr(word, "://"), *at_sign;
    size_t length;

    if (!host || strpbrk(word, " \n"))
        return false;
    host += strlen("://");
    at_sign = memrchr(host, '@', strcspn(host, "/?#"));
    if (at_sign)
        host = at_sign + 1;
    length = *host == '[' ? strcspn(host, "/") : strcspn(host, ":/?#");
    if (!length || memchr(host, WORD_UNKNOWN, length))
        return false;
    buf_printf(title, " %.*s", (int)length, host);
    return true;
}

/* A word right behind the program is a script or a subcommand. Then a host says most. */
static void add_details(struct buf *title, const char **arguments, size_t count)
{
    bool has_subcommand = count && is_presentable(arguments[0]) && !strstr(arguments[0], "://");

    if (has_subcommand)
        buf_printf(title, " %s", path_base(arguments[0]));
    for (size_t i = 0; i < count; i++)
        if (add_host(title, arguments[i]))
            return;
    for (size_t i = 0; i < count && !has_subcommand; i++) {
        if (is_presentable(arguments[i]) && !isdigit((unsigned char)*arguments[i])) {
            buf_printf(title, " %s", path_base(arguments[i]));
            return;
        }
    }
}

static void offer(struct naming *naming, const char **words, size_t count)
{
    const char *program = path_base(words[0]);
    struct buf title = {0};
    int rank = naming->subshells ? 2 : 3;

    if (is_among(shells, program) && count > 2 && *words[1] == '-' && text_ends(words[1], "c")) {
        shell_read(&naming->reader, words[2]);
        return;
    }
    if (is_among(trifles, program))
        rank = 1;
    if (rank <= naming->rank || is_among(preparations, program) || !is_presentable(program))
        return;
    buf_puts(&title, program);
    add_details(&title, words + 1, count - 1);
    free(naming->title);
    naming->title = buf_take(&title);
    naming->rank = rank;
}

static void on_step(void *data, const struct shell_step *command)
{
    struct strings words = {.items = xcalloc(command->words.count, sizeof *words.items)};
    size_t program;

    array_each (word, &command->words)
        if (word->role == WORD_ARGUMENT)
            words.items[words.count++] = word->text;
    program = find_program(&words);
    if (program < words.count)
        offer(data, words.items + program, words.count - program);
    free(words.items);
}

static void on_subshell(void *data, bool begins)
{
    struct naming *naming = data;

    naming->subshells += begins ? 1 : -1;
}

/* A variable's value could be a secret, and would differ from run to run. */
static const char *no_value(void *data, const char *name, size_t length, bool *several)
{
    (void)data;
    (void)name;
    (void)length;
    (void)several;
    return NULL;
}

char *title_of(const char *command)
{
    struct naming naming = {.reader = {.value_of = no_value,
                                       .on_step = on_step,
                                       .on_subshell = on_subshell,
                                       .data = &naming},
                            .title = xstrdup("")};

    shell_read(&naming.reader, command);
    naming.title[text_prefix(naming.title, TITLE_MAX)] = '\0';
    text_flatten(naming.title);
    return naming.title;
}
