/*
 * inih parses the file, through a reader that keeps from it what it would cut or misread:
 *
 * - It sees only the start of a line, and says where the key ends. The value is taken from the
 *   text, because inih cuts it at " ;" and at 199 bytes.
 * - It never sees a continued value, whose indentation, comments and blank lines it would drop.
 *   Keys may be indented here, so only a line that is deeper than its key continues it.
 * - Headings are read here, because inih cuts their names and does not report an empty section.
 */
#include "config/ini.h"

#include "config/lines.h"

#include <assert.h>
#include <ini.h>
#include <mulligan/options.h>

#define HEADING_MAX 1024

/* The entry last seen, which the next lines may continue. */
struct open_entry {
    struct ini_entry entry; /* its key is NULL after a bad line */
    char *value;            /* its first line */
    size_t indent;
    string_array lines; /* the further lines, blank ones too */
    size_t kept;        /* how many of them come before the blank ones at the end */
};

struct scanner {
    struct lines lines;
    struct ini_section section;
    bool skipping; /* the section's heading was bad */
    char *offered; /* the line that inih has been given, until it takes that as an entry */
    bool has_open;
    struct open_entry open;
    ini_section_handler *handler;
    void *data;
};

static char *past_blanks(char *text)
{
    return text + (mulligan_skip_blanks(text) - text);
}

/* Or a blank line. */
static bool is_comment(const char *text)
{
    return strchr(";#", text[strspn(text, " \t\v\f\r")]) != NULL;
}

/* In columns, with a tab stop at every eighth. */
static size_t indent_width(const char *line)
{
    size_t width = 0;

    for (; mulligan_blank(line); line += mulligan_blank(line))
        width = *line == '\t' ? (width | 7) + 1 : width + 1;
    return width;
}

/* The bytes of indentation that the lines with text have in common. */
static size_t common_indent(const string_array *lines)
{
    const char *model = array_last(lines);
    size_t common = mulligan_skip_blanks(model) - model;

    array_each (line, lines) {
        size_t same = 0;

        if (!*past_blanks(*line))
            continue;
        while (same < common &&
               strncmp(*line + same, model + same, mulligan_blank(model + same)) == 0)
            same += mulligan_blank(model + same);
        common = same;
    }
    return common;
}

/* Moves the further lines up behind the first, over the bytes that they lose. */
static void join_lines(char *value, const string_array *lines)
{
    size_t indent = common_indent(lines);
    char *end = value + strlen(value);

    array_each (line, lines) {
        size_t length = strlen(*line), lost = MIN(indent, length);

        if (end == value && !*past_blanks(*line))
            continue;
        if (end > value)
            *end++ = '\n';
        memmove(end, *line + lost, length - lost);
        end += length - lost;
    }
    *end = '\0';
}

/* A blank behind a backslash stays, because it is part of a command. */
static void trim_value(char *value)
{
    char *end = value + strlen(value);

    while (end > value && mulligan_blank(end - 1) && end[-2] != '\\')
        end--;
    *end = '\0';
    if (end - value > 1 && mulligan_blank(end - 2) == 2)
        lines_trim(value); /* it ends in a no-break space */
}

static void end_entry(struct scanner *scanner)
{
    struct open_entry *open = &scanner->open;

    if (scanner->has_open && open->entry.key) {
        open->lines.count = open->kept;
        if (open->kept)
            join_lines(open->value, &open->lines);
        else
            trim_value(open->value);
        open->entry.value = open->value;
        array_push(&scanner->section.entries, open->entry);
    }
    scanner->has_open = false;
}

static void continue_entry(struct scanner *scanner, char *line, const char *text)
{
    struct open_entry *open = &scanner->open;

    array_push(&open->lines, line);
    if (!*text)
        return;
    if (!open->kept && open->entry.key && !*open->value)
        open->entry.value_line = scanner->lines.where.line;
    open->kept = open->lines.count;
    /* A comment may be in any encoding. */
    if (!lines_is_valid(line) && !is_comment(text))
        lines_check(&scanner->lines, line);
}

/* A bad line opens an entry too, so that the lines below it cause no errors of their own. */
static void open_entry(struct scanner *scanner, size_t indent)
{
    struct open_entry *open = &scanner->open;

    *open = (struct open_entry){.indent = indent, .lines = open->lines};
    open->lines.count = 0;
    scanner->has_open = true;
}

/* inih's handler. */
static int take_entry(void *data, const char *section, const char *key, const char *value)
{
    struct scanner *scanner = data;
    struct location where = scanner->lines.where;
    char *text = scanner->offered, *separator = strpbrk(text + strlen(key), "=:");

    (void)section;
    (void)value;
    if (!*key)
        return false;
    assert(separator);
    scanner->offered = NULL;
    *separator = '\0';
    text = lines_trim(text);
    if (!scanner->section.kind)
        return errors_at(scanner->lines.errors, where,
                         "found the key \"%s\", expected a [section] before it", text);
    scanner->open.entry =
        (struct ini_entry){.key = text, .line = where.line, .value_line = where.line};
    scanner->open.value = past_blanks(separator + 1);
    return true;
}

static void end_section(struct scanner *scanner)
{
    if (scanner->section.kind)
        scanner->handler(scanner->data, &scanner->section);
    scanner->section.kind = NULL;
    scanner->section.entries.count = 0;
}

/* A name may hold a "]", so the heading ends at the first one that only a comment follows. */
static char *find_heading_end(char *heading)
{
    char *end = strchr(heading, ']');

    while (end && !strchr("#;", *past_blanks(end + 1)))
        end = strchr(end + 1, ']');
    return end;
}

static char *unquote(char *name)
{
    size_t length = strlen(name);

    if (length < 2 || (*name != '"' && *name != '\'') || name[length - 1] != *name)
        return name;
    name[length - 1] = '\0';
    return name + 1;
}

static bool has_control_character(const char *name)
{
    for (; *name; name++)
        if ((unsigned char)*name < ' ' || *name == '\x7f')
            return true;
    return false;
}

static void begin_section(struct scanner *scanner, char *heading)
{
    struct ini_section *section = &scanner->section;
    char *end = find_heading_end(heading), *kind, *name;

    end_section(scanner);
    section->where = scanner->lines.where;
    scanner->skipping = true;
    if (!end || end - heading > HEADING_MAX) {
        errors_at(scanner->lines.errors, section->where,
                  "found \"%s\", expected a [section] of at most %d bytes, alone on its line",
                  lines_excerpt(heading).text, HEADING_MAX);
        return;
    }
    *end = '\0';
    kind = lines_trim(heading + 1);
    for (end = kind; *end && !mulligan_blank(end);)
        end++;
    name = unquote(past_blanks(end));
    *end = '\0';
    if (has_control_character(name)) {
        errors_at(scanner->lines.errors, section->where,
                  "found a tab or control character in the name of a [%s]", kind);
        return;
    }
    section->kind = kind;
    section->name = name;
    scanner->skipping = false;
}

/* Returns its text if it should be an entry, and NULL if it has been dealt with. */
static char *sort_line(struct scanner *scanner, char *line)
{
    char *text = past_blanks(line);
    size_t indent = indent_width(line);

    if (scanner->has_open && (!*text || indent > scanner->open.indent)) {
        continue_entry(scanner, line, text);
        return NULL;
    }
    if (is_comment(text))
        return NULL;
    end_entry(scanner);
    if (!lines_check(&scanner->lines, text))
        return NULL;
    if (*text == '[') {
        begin_section(scanner, text);
        return NULL;
    }
    open_entry(scanner, indent);
    return scanner->skipping ? NULL : text;
}

/* inih's reader. inih names only the first bad line of a file, so each is reported here. */
static char *offer_line(char *room, int size, void *data)
{
    struct scanner *scanner = data;
    char *line;

    if (scanner->offered)
        errors_at(scanner->lines.errors, scanner->lines.where,
                  "found \"%s\", expected KEY = VALUE, or a line indented deeper than its key",
                  lines_excerpt(scanner->offered).text);
    scanner->offered = NULL;
    while (!scanner->offered && (line = lines_take(&scanner->lines)))
        scanner->offered = sort_line(scanner, line);
    if (!scanner->offered)
        return NULL;
    /* A line that began with a space, or filled the room, would be joined to another. */
    line = scanner->offered + strspn(scanner->offered, " \t\v\f\r");
    *(char *)mempcpy(room, line, strnlen(line, size - 3)) = '\0';
    return room;
}

void ini_scan(const char *file, struct buf *text, ini_section_handler *handler, void *data,
              struct errors *errors)
{
    struct scanner scanner = {.handler = handler, .data = data};

    if (!lines_begin(&scanner.lines, file, text, errors))
        return;
    ini_parse_stream(offer_line, &scanner, take_entry, &scanner);
    end_entry(&scanner);
    end_section(&scanner);
    free(scanner.section.entries.items);
    free(scanner.open.lines.items);
}
