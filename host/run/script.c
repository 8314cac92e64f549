#include "run/script.h"

#include "proc/spawn.h"
#include "runner/shell.h"
#include "util/file.h"
#include "util/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORDS_MAX 16

struct scanner {
    const struct plan *plan;
    const struct module *module;
    const char *at;
    struct buf word;
};

static const char *value_of(const struct scanner *scanner, const char *name, size_t length)
{
    const char *value = plan_value(scanner->plan, scanner->module, name, length);
    char *copy;

    if (value)
        return value;
    copy = xstrndup(name, length);
    value = strcmp(copy, "PWD") == 0 ? "." : getenv(copy);
    free(copy);
    return value ? value : "";
}

static void add_variable(struct scanner *scanner)
{
    bool braced = *scanner->at == '{';
    const char *name = scanner->at + braced;
    size_t length = variable_name_length(name);
    const char *value = length ? value_of(scanner, name, length) : "$";

    buf_puts(&scanner->word, value);
    scanner->at = name + length;
    if (!braced)
        return;
    length = strcspn(scanner->at, "}");
    if (!*value && text_starts(scanner->at, ":-"))
        buf_add(&scanner->word, scanner->at + 2, length - 2);
    scanner->at += length + (scanner->at[length] == '}');
}

/* What $(...) gives cannot be known, so it stands as a "$". */
static void skip_substitution(struct scanner *scanner)
{
    int depth = 0;

    do
        depth += (*scanner->at == '(') - (*scanner->at == ')');
    while (*++scanner->at && depth);
    buf_putc(&scanner->word, '$');
}

/* The next word of the first simple command, with quotes removed and plain variables put in. */
static bool read_word(struct scanner *scanner)
{
    const char *start;
    char quote = '\0';

    buf_resize(&scanner->word, 0);
    while (isblank((unsigned char)*scanner->at) || text_starts(scanner->at, "\\\n"))
        scanner->at += *scanner->at == '\\' ? 2 : 1;
    start = scanner->at;
    if (text_starts(start, "~/")) {
        buf_puts(&scanner->word, value_of(scanner, "HOME", strlen("HOME")));
        scanner->at++;
    }
    while (*scanner->at && scanner->word.length < PATH_MAX &&
           (quote || !strchr(" \t\n;&|<>()", *scanner->at))) {
        char byte = *scanner->at++;

        if (byte == quote || (!quote && (byte == '"' || byte == '\'')))
            quote = quote ? '\0' : byte;
        else if (byte == '$' && quote != '\'' && *scanner->at == '(')
            skip_substitution(scanner);
        else if (byte == '$' && quote != '\'')
            add_variable(scanner);
        else if (byte == '\\' && quote != '\'' && *scanner->at)
            buf_putc(&scanner->word, *scanner->at++);
        else
            buf_putc(&scanner->word, byte);
    }
    return scanner->at > start;
}

/* The same, past redirections such as 2>&1 or "> log". */
static bool next_word(struct scanner *scanner)
{
    for (;;) {
        const char *mark = scanner->at + strspn(scanner->at, " \t");

        mark += *mark == '&' ? 1 : strspn(mark, "0123456789");
        if (*mark != '<' && *mark != '>')
            return read_word(scanner);
        scanner->at = mark + strspn(mark, "<>&|");
        read_word(scanner);
    }
}

/* Ignores a version at the end, as in python3.11. */
static bool is_among(const char *list, const char *name)
{
    size_t length = strlen(name);

    while (length > 1 && strchr("0123456789.", name[length - 1]))
        length--;
    for (const char *at = list; length && (at = memmem(at, strlen(at), name, length)); at++)
        if (at > list && at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* /usr/bin/env is env, but ./env is the user's own. */
static const char *system_name(const char *word)
{
    return text_starts(word, "/usr/bin/") || text_starts(word, "/bin/") ? path_base(word) : word;
}

static bool is_file(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, R_OK) == 0;
}

/* What PATH has given for each name: a script, or NULL for another kind of program. */
static struct {
    struct table by_name;
    string_array names, scripts;
} programs;

static const char *script_in_path(const struct scanner *scanner, const char *name)
{
    bool reserved = shell_is_reserved(name, strlen(name));
    char *path = reserved ? NULL : spawn_find(name, value_of(scanner, "PATH", strlen("PATH")));
    char start[2] = "";
    int fd;

    if (!path && !reserved)
        return NULL; /* an earlier module may yet install it */
    fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0 || read(fd, start, sizeof start) != sizeof start || memcmp(start, "#!", 2) != 0) {
        free(path);
        path = NULL;
    }
    file_close(&fd);
    array_push(&programs.names, xstrdup(name));
    table_add(&programs.by_name, array_last(&programs.names), programs.scripts.count);
    array_push(&programs.scripts, path);
    return path;
}

/* -c, or -ec; but not -Wignore. */
static bool gives_program(const char *option, const char *letters)
{
    size_t length = strspn(option + 1, "abcdefghijklmnopqrstuvwxyz");

    return length && length <= 4 && !option[1 + length] && strchr(letters, option[length]);
}

/* An interpreter's first operand, unless an option with one of the letters gives it its program. */
static const char *scan_operands(struct scanner *scanner, const char *letters)
{
    bool after_option = false;

    for (int count = 0; count < WORDS_MAX && next_word(scanner); count++) {
        const char *word = buf_text(&scanner->word);

        if (*word != '-' && is_file(word))
            return word;
        if (*word == '-' ? gives_program(word, letters) : !after_option)
            break;
        after_option = *word == '-';
    }
    return NULL;
}

/* Its operands are data. */
static const char *scan_awk(struct scanner *scanner)
{
    for (int count = 0; count < WORDS_MAX && next_word(scanner); count++)
        if (strcmp(buf_text(&scanner->word), "-f") == 0 && next_word(scanner))
            return is_file(buf_text(&scanner->word)) ? scanner->word.data : NULL;
    return NULL;
}

static const char *scan(struct scanner *scanner)
{
    static const struct {
        const char *names, *letters;
    } interpreters[] = {{" sh bash dash zsh ksh source . ", "c"},
                        {" python pypy ", "cm"},
                        {" perl ruby node Rscript julia lua php ", "er"},
                        {" tclsh java ", ""}};
    bool wrapped = false, is_value = false;

    for (int count = 0; count < WORDS_MAX && next_word(scanner); count++) {
        const char *word = buf_text(&scanner->word);
        uint32_t known = table_find(&programs.by_name, word);
        bool skipped =
            is_value || word[variable_name_length(word)] == '=' ||
            (wrapped && (*word == '-' || (isdigit((unsigned char)*word) && !strchr(word, '/'))));

        is_value = wrapped && is_among(" -u -s ", word);
        if (skipped)
            continue;
        if (known != NOWHERE)
            return programs.scripts.items[known];
        if (is_among(" if ! exec env time nice nohup command timeout stdbuf ", system_name(word))) {
            wrapped = true;
            continue;
        }
        if (is_among(" awk gawk mawk ", system_name(word)))
            return scan_awk(scanner);
        for (size_t i = 0; i < LENGTH(interpreters); i++)
            if (is_among(interpreters[i].names, path_base(word)))
                return scan_operands(scanner, interpreters[i].letters);
        if (strchr(word, '/'))
            return is_file(word) ? word : NULL;
        return script_in_path(scanner, word);
    }
    return NULL;
}

/* As in "validate = ./tool --version". */
static bool is_output(const struct module *module, const char *path)
{
    char *real = module->outputs.count ? realpath(path, NULL) : NULL;
    bool found = false;

    for (size_t i = 0; real && !found && i < module->outputs.count; i++) {
        const char *name = module->outputs.items[i];
        struct stat info;
        char *output =
            lstat(name, &info) == 0 && !S_ISLNK(info.st_mode) ? realpath(name, NULL) : NULL;

        found = output && text_starts(real, output) && strchr("/", real[strlen(output)]);
        free(output);
    }
    free(real);
    return found;
}

char *script_find(const struct plan *plan, const struct module *module, const char *command)
{
    struct scanner scanner = {plan, module, command};
    const char *found;
    char *script;

    if (!command)
        return NULL;
    while (*(scanner.at += strspn(scanner.at, " \t\n({")) == '#')
        scanner.at += strcspn(scanner.at, "\n");
    found = scan(&scanner);
    script = found && !is_output(module, found) ? xstrdup(found) : NULL;
    buf_finish(&scanner.word);
    return script;
}
