/* Parses the value of foreach into terms: TABLE, TABLE.COLUMN, "VAR in ..." and "VAR from FILE". */
#include "plan/family.h"

#include <limits.h>
#include <mulligan/options.h>
#include <string.h>

#include "config/lines.h"
#include "plan/values.h"
#include "util/nearest.h"
#include "util/text.h"

struct parser {
    struct plan *plan;
    struct family *family;
    struct location where;
    struct errors *errors;
};

enum list_form { NO_LIST, LIST_IN, LIST_FROM };

struct list_head {
    enum list_form form;
    char variable[128];
    const char *rest;
};

/* Reads "VAR in" or "VAR from". */
static struct list_head read_list_head(const char *text)
{
    struct list_head head = {.rest = text};
    char keyword[8];

    if (mulligan_split_next(&head.rest, '\0', head.variable, sizeof head.variable) <= 0)
        return head;
    if (!*head.variable || head.variable[text_variable_length(head.variable)])
        return head;
    if (mulligan_split_next(&head.rest, '\0', keyword, sizeof keyword) <= 0)
        return head;
    if (mulligan_same_word(keyword, "in"))
        head.form = LIST_IN;
    else if (mulligan_same_word(keyword, "from"))
        head.form = LIST_FROM;
    return head;
}

/* The table in "units" or "units.sample", or NOWHERE. */
static uint32_t find_table(const struct parser *parser, const char *word)
{
    return table_get(&parser->plan->file.table_names, word, strcspn(word, "."));
}

/* Returns the next comma outside quotes and comments, or the end of the text. */
static const char *next_comma(const char *text)
{
    char item[PATH_MAX];

    while (*text && *text != ',') {
        const char *start = mulligan_skip_blanks(text);

        if (*start == '#' || *start == ';')
            text = strchrnul(start, '\n');
        else if (*start == ',' || !*start)
            text = start;
        else if (mulligan_list_next(&text, item, sizeof item) <= 0)
            text += strlen(text);
    }
    return text;
}

/* A comma also parts the values of a list, so it starts a term only where a term follows. */
static bool starts_term(const struct parser *parser, const char *text)
{
    char *piece = xstrndup(text, next_comma(text) - text), word[PATH_MAX];
    char first = *mulligan_skip_blanks(piece);
    bool starts = read_list_head(piece).form != NO_LIST;

    if (!starts && mulligan_parse_word(piece, word, sizeof word) == 0)
        starts = find_table(parser, word) != NOWHERE;
    free(piece);
    return starts && first != '"' && first != '\'';
}

static bool is_list(const char *text)
{
    char item[PATH_MAX];
    int got;

    if (has_curly_quote(text))
        return false;
    do
        got = mulligan_list_next(&text, item, sizeof item);
    while (got > 0);
    return got == 0;
}

/* These two return false if the text does not have the form of such a term. */
static bool read_list_term(struct parser *parser, const struct list_head *head)
{
    struct expansion expansion = {
        .plan = parser->plan, .where = parser->where, .errors = parser->errors};
    struct plan_table *list = NULL;
    struct buf path = {0};
    char word[PATH_MAX];

    if (head->form == LIST_IN) {
        if (!is_list(head->rest))
            return false;
        list = tables_add_list(parser->plan, head->variable, head->rest, NULL, parser->where);
    } else {
        if (mulligan_parse_word(head->rest, word, sizeof word) != 0)
            return false;
        if (values_expand_item(&expansion, word, &path))
            list = tables_add_list(parser->plan, head->variable, NULL, path.data, parser->where);
    }
    if (list)
        array_push(&parser->family->terms, (struct term){.table = list});
    buf_finish(&path);
    return true;
}

static void refuse_table(struct parser *parser, const char *word)
{
    struct short_text name = short_printf("%.*s", (int)strcspn(word, "."), word);
    struct nearest nearest = {.word = name.text};

    array_each (table, &parser->plan->file.tables)
        nearest_offer(&nearest, table->name);
    errors_at(parser->errors, parser->where, "foreach: found \"%s\", but there is no [table %s]%s",
              word, name.text, format_hint(&nearest).text);
}

/* Columns of one table stay together, in one term. */
static void add_table_term(struct parser *parser, struct plan_table *table, const char *column)
{
    struct term *term = NULL;

    array_each (earlier, &parser->family->terms)
        if (earlier->table == table)
            term = earlier;
    if (!term) {
        array_push(&parser->family->terms, (struct term){.table = table});
        term = &array_last(&parser->family->terms);
    } else if (!column || !term->column_names.count) {
        errors_at(parser->errors, parser->where,
                  "foreach: found the table %s twice, expected it whole or by its columns",
                  table->name);
    }
    if (column)
        array_push(&term->column_names, xstrdup(column));
}

static bool read_table_terms(struct parser *parser, const char *text)
{
    for (const char *end; *text; text = end + (*end == ',')) {
        char *piece, word[PATH_MAX];
        const char *dot;
        bool is_word;
        uint32_t table;

        end = next_comma(text);
        piece = xstrndup(text, end - text);
        is_word = mulligan_parse_word(piece, word, sizeof word) == 0;
        free(piece);
        if (!is_word || word[strcspn(word, ". \t")] == ' ')
            return false;
        if (!*word)
            continue;
        table = find_table(parser, word);
        dot = strchr(word, '.');
        if (table == NOWHERE)
            refuse_table(parser, word);
        else
            add_table_term(parser, parser->plan->tables.items[table], dot ? dot + 1 : NULL);
    }
    return true;
}

static bool read_terms(struct parser *parser, const char *text)
{
    while (*text) {
        const char *end = next_comma(text);
        struct list_head head;
        char *piece;
        bool ok;

        while (*end && !starts_term(parser, end + 1))
            end = next_comma(end + 1);
        piece = xstrndup(text, end - text);
        head = read_list_head(piece);
        if (head.form == NO_LIST)
            ok = read_table_terms(parser, piece);
        else
            ok = read_list_term(parser, &head);
        free(piece);
        if (!ok)
            return false;
        text = end + (*end == ',');
    }
    return true;
}

struct family *family_parse(struct plan *plan, const struct module_spec *spec,
                            struct errors *errors)
{
    struct parser parser = {
        .plan = plan,
        .family = xcalloc(1, sizeof *parser.family),
        .where = module_spec_at(&plan->file, spec, MODULE_FOREACH),
        .errors = errors,
    };
    size_t before = errors->count;
    bool ok = read_terms(&parser, spec->foreach);

    if (!ok || (!parser.family->terms.count && errors->count == before))
        errors_at(errors, parser.where,
                  "foreach: found \"%s\", expected TABLE, TABLE.COLUMN, \"VAR in A B C\" or \"VAR "
                  "from FILE\", with commas between several and any quotes straight and closed%s",
                  lines_excerpt(spec->foreach).text,
                  strspn(spec->foreach, "\"'") ? mulligan_quoted_list_hint(spec->foreach) : "");
    if (errors->count == before)
        return parser.family;
    family_destroy(parser.family);
    return NULL;
}
