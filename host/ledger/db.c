/* Prepares, binds and steps the ledger's statements, and keeps the first error for the commit. */
#include "ledger/db.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#define SHAPE_MAX 64

void db_fail(struct ledger *ledger)
{
    int code = sqlite3_errcode(ledger->db) & 0xff, cause = sqlite3_system_errno(ledger->db);
    const char *message = sqlite3_errmsg(ledger->db);

    if (ledger->fault)
        return;
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        ledger->fault = xasprintf(
            "it is damaged (%s); it was left as it is, so move it away to start afresh", message);
    else if (code == SQLITE_FULL)
        ledger->fault = xasprintf("%s (%s)", message, strerror(ENOSPC));
    else if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        ledger->fault = xasprintf("%s (%s)", message, strerror(cause));
    else
        ledger->fault = xstrdup(message);
}

static struct prepared *find_prepared(struct ledger *ledger, const void *key, size_t size)
{
    uint32_t known = table_get(&ledger->statements_by_key, key, size);

    if (known == NOWHERE)
        return NULL;
    sqlite3_reset(ledger->statements.items[known]->statement);
    return ledger->statements.items[known];
}

static struct prepared *add_prepared(struct ledger *ledger, const void *key, size_t size,
                                     const char *sql)
{
    struct prepared *prepared;
    sqlite3_stmt *statement;

    if (sqlite3_prepare_v2(ledger->db, sql, -1, &statement, NULL) != SQLITE_OK) {
        db_fail(ledger);
        return NULL;
    }
    prepared = xcalloc(1, sizeof *prepared);
    prepared->key = memcpy(xcalloc(1, size), key, size);
    prepared->statement = statement;
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++)
        array_push(&prepared->parameters, xstrdup(sqlite3_bind_parameter_name(statement, i) + 1));
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        array_push(&prepared->columns, xstrdup(xcheck((char *)sqlite3_column_name(statement, i))));
    table_put(&ledger->statements_by_key, prepared->key, size, ledger->statements.count);
    array_push(&ledger->statements, prepared);
    return prepared;
}

static struct prepared *prepare(struct ledger *ledger, const char *sql)
{
    size_t size = strlen(sql);
    struct prepared *prepared = find_prepared(ledger, sql, size);

    return prepared ? prepared : add_prepared(ledger, sql, size, sql);
}

void db_reset_statements(struct ledger *ledger)
{
    array_each (prepared, &ledger->statements)
        if (sqlite3_stmt_busy((*prepared)->statement))
            sqlite3_reset((*prepared)->statement);
}

void db_forget_statements(struct ledger *ledger)
{
    array_each (prepared, &ledger->statements) {
        sqlite3_finalize((*prepared)->statement);
        string_array_finish(&(*prepared)->parameters);
        string_array_finish(&(*prepared)->columns);
        free((*prepared)->key);
        free(*prepared);
    }
    free(ledger->statements.items);
    memset(&ledger->statements, 0, sizeof ledger->statements);
    table_finish(&ledger->statements_by_key);
}

bool db_exec(struct ledger *ledger, const char *sql)
{
    struct cursor cursor = {.ledger = ledger, .prepared = prepare(ledger, sql)};

    while (db_next(&cursor))
        continue;
    return !ledger->fault;
}

bool db_script(struct ledger *ledger, const char *sql)
{
    if (!ledger->fault && sqlite3_exec(ledger->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        db_fail(ledger);
    return !ledger->fault;
}

/* Names are mostly asked for in their order, so the search starts where the last one ended. */
static int find_name(const string_array *names, const char *name, size_t *next)
{
    for (size_t tried = 0; tried < names->count; tried++) {
        size_t at = *next < names->count ? *next : 0;

        *next = at + 1;
        if (strcmp(names->items[at], name) == 0)
            return (int)at;
    }
    assert(!"the statement has no such name");
    return -1;
}

/* keeping is SQLITE_TRANSIENT to have the value copied, or SQLITE_STATIC. */
static void bind(sqlite3_stmt *statement, int at, const struct value *value,
                 sqlite3_destructor_type keeping)
{
    if (value->type == SQLITE_INTEGER)
        sqlite3_bind_int64(statement, at, value->number);
    else if (value->type == SQLITE_TEXT)
        sqlite3_bind_text(statement, at, value->data, -1, keeping);
    else if (value->type == SQLITE_BLOB)
        sqlite3_bind_blob64(statement, at, value->data, value->number, keeping);
    else
        sqlite3_bind_null(statement, at);
}

/* Returns whether there is no fault. */
static bool join_transaction(struct ledger *ledger)
{
    if (!ledger->in_transaction)
        ledger->in_transaction = db_exec(ledger, ledger->writable ? "BEGIN IMMEDIATE" : "BEGIN");
    return !ledger->fault;
}

struct cursor db_query(struct ledger *ledger, const char *sql, const struct value *values)
{
    struct prepared *prepared = join_transaction(ledger) ? prepare(ledger, sql) : NULL;
    size_t next = 0;

    for (const struct value *value = values; prepared && value && value->name; value++)
        bind(prepared->statement, 1 + find_name(&prepared->parameters, value->name, &next), value,
             SQLITE_TRANSIENT);
    return (struct cursor){.ledger = ledger, .prepared = prepared};
}

bool db_next(struct cursor *cursor)
{
    int code;

    if (!cursor->prepared)
        return false;
    code = sqlite3_step(cursor->prepared->statement);
    cursor->next_column = 0;
    if (code == SQLITE_ROW)
        return true;
    if (code != SQLITE_DONE)
        db_fail(cursor->ledger);
    sqlite3_reset(cursor->prepared->statement);
    cursor->prepared = NULL;
    return false;
}

void db_write(struct ledger *ledger, const char *sql, const struct value *values)
{
    struct cursor cursor = db_query(ledger, sql, values);

    db_next(&cursor);
}

int64_t db_number(struct ledger *ledger, const char *sql, const struct value *values)
{
    struct cursor cursor = db_query(ledger, sql, values);
    int64_t number;

    if (!db_next(&cursor))
        return MULLIGAN_UNSET;
    number = column_number(&cursor, cursor.prepared->columns.items[0]);
    sqlite3_reset(cursor.prepared->statement);
    return number;
}

enum list_form { COLUMNS, PARAMETERS, EQUATIONS };

/* Appends "a, b", ":a, :b" or "a = :a, b = :b". */
static void add_list(struct buf *sql, const struct value *values, enum list_form form,
                     const char *separator)
{
    for (const struct value *value = values; value->name; value++) {
        buf_puts(sql, value == values ? "" : separator);
        if (form == EQUATIONS)
            buf_printf(sql, "%s = ", value->name);
        buf_printf(sql, form == COLUMNS ? "%s" : ":%s", value->name);
    }
}

/* An update, or without a key an insertion. Its parameters are the values, and then the key. */
static char *compose(const char *table, const struct value *key, const struct value *values)
{
    struct buf sql = {0};

    if (key) {
        buf_printf(&sql, "UPDATE %s SET ", table);
        add_list(&sql, values, EQUATIONS, ", ");
        buf_puts(&sql, " WHERE ");
        add_list(&sql, key, EQUATIONS, " AND ");
    } else {
        buf_printf(&sql, "REPLACE INTO %s (", table);
        add_list(&sql, values, COLUMNS, ", ");
        buf_puts(&sql, ") VALUES (");
        add_list(&sql, values, PARAMETERS, ", ");
        buf_puts(&sql, ")");
    }
    return buf_take(&sql);
}

/*
 * The addresses of all the names in a composed statement, which are quicker to find than its text.
 */
struct shape {
    const char *names[SHAPE_MAX];
    size_t count;
};

static void shape_add(struct shape *shape, const char *name)
{
    assert(shape->count < SHAPE_MAX);
    shape->names[shape->count++] = name;
}

static struct prepared *prepare_composed(struct ledger *ledger, const char *table,
                                         const struct value *key, const struct value *values)
{
    struct shape shape = {.count = 0};
    struct prepared *prepared;
    size_t size;

    for (const struct value *value = values; value->name; value++)
        shape_add(&shape, value->name);
    shape_add(&shape, NULL);
    shape_add(&shape, table);
    for (const struct value *value = key; value && value->name; value++)
        shape_add(&shape, value->name);
    size = shape.count * sizeof *shape.names;
    prepared = find_prepared(ledger, shape.names, size);
    if (!prepared) {
        char *sql = compose(table, key, values);

        prepared = add_prepared(ledger, shape.names, size, sql);
        free(sql);
    }
    return prepared;
}

static void write_composed(struct ledger *ledger, const char *table, const struct value *key,
                           const struct value *values)
{
    struct cursor cursor = {.ledger = ledger};
    int bound = 0;

    if (join_transaction(ledger))
        cursor.prepared = prepare_composed(ledger, table, key, values);
    if (!cursor.prepared)
        return;
    for (const struct value *value = values; value->name; value++)
        bind(cursor.prepared->statement, ++bound, value, SQLITE_STATIC);
    for (const struct value *value = key; value && value->name; value++)
        bind(cursor.prepared->statement, ++bound, value, SQLITE_STATIC);
    assert((size_t)bound == cursor.prepared->parameters.count); /* no column is named twice */
    db_next(&cursor);
}

void db_insert(struct ledger *ledger, const char *table, const struct value *values)
{
    write_composed(ledger, table, NULL, values);
}

void db_update(struct ledger *ledger, const char *table, const struct value *key,
               const struct value *values)
{
    write_composed(ledger, table, key, values);
}

static sqlite3_value *column_value(struct cursor *cursor, const char *name)
{
    const struct prepared *prepared = cursor->prepared;

    return sqlite3_column_value(prepared->statement,
                                find_name(&prepared->columns, name, &cursor->next_column));
}

int64_t column_number(struct cursor *cursor, const char *name)
{
    sqlite3_value *value = column_value(cursor, name);

    return sqlite3_value_type(value) == SQLITE_NULL ? MULLIGAN_UNSET : sqlite3_value_int64(value);
}

int64_t column_or_zero(struct cursor *cursor, const char *name)
{
    return sqlite3_value_int64(column_value(cursor, name));
}

const char *column_text(struct cursor *cursor, const char *name)
{
    const unsigned char *text = sqlite3_value_text(column_value(cursor, name));

    return text ? (const char *)text : "";
}

const void *column_blob(struct cursor *cursor, const char *name, size_t *size)
{
    sqlite3_value *value = column_value(cursor, name);
    const void *data = sqlite3_value_blob(value);

    *size = sqlite3_value_bytes(value);
    return data;
}

int column_choice(struct cursor *cursor, const char *name, const char *const *choices)
{
    const char *text = column_text(cursor, name);

    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], text) == 0)
            return i;
    return 0;
}

struct digest column_digest(struct cursor *cursor, const char *name)
{
    struct digest digest = {0};
    size_t size;
    const void *data = column_blob(cursor, name, &size);

    if (size == sizeof digest)
        memcpy(&digest, data, size);
    return digest;
}
