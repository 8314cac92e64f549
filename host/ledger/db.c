#include "ledger/db.h"

#include <errno.h>
#include <string.h>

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

static sqlite3_stmt *prepare(struct ledger *ledger, const char *sql)
{
    sqlite3_stmt *statement;

    array_each (known, &ledger->statements) {
        if (known->sql == sql) {
            sqlite3_reset(known->statement);
            return known->statement;
        }
    }
    if (sqlite3_prepare_v3(ledger->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) !=
        SQLITE_OK) {
        db_fail(ledger);
        return NULL;
    }
    array_push(&ledger->statements, (struct prepared){sql, statement});
    return statement;
}

void db_forget_statements(struct ledger *ledger)
{
    array_each (known, &ledger->statements)
        sqlite3_finalize(known->statement);
    free(ledger->statements.items);
    memset(&ledger->statements, 0, sizeof ledger->statements);
}

bool db_exec(struct ledger *ledger, const char *sql)
{
    struct cursor cursor = {ledger, prepare(ledger, sql)};

    while (db_next(&cursor))
        continue;
    return !ledger->fault;
}

struct cursor db_query(struct ledger *ledger, const char *sql, const struct value *values)
{
    sqlite3_stmt *statement;

    if (!ledger->in_transaction)
        ledger->in_transaction = db_exec(ledger, ledger->writable ? "BEGIN IMMEDIATE" : "BEGIN");
    statement = ledger->fault ? NULL : prepare(ledger, sql);
    for (int i = 0; values && i < sqlite3_bind_parameter_count(statement); i++) {
        const struct value *value = &values[i];

        if (value->type == SQLITE_INTEGER)
            sqlite3_bind_int64(statement, i + 1, value->number);
        else if (value->type == SQLITE_TEXT)
            sqlite3_bind_text(statement, i + 1, value->data, -1, SQLITE_TRANSIENT);
        else if (value->type == SQLITE_BLOB)
            sqlite3_bind_blob64(statement, i + 1, value->data, value->number, SQLITE_TRANSIENT);
        else
            sqlite3_bind_null(statement, i + 1);
    }
    return (struct cursor){ledger, statement};
}

bool db_next(struct cursor *cursor)
{
    int code = cursor->statement ? sqlite3_step(cursor->statement) : SQLITE_DONE;

    cursor->column = 0;
    if (code == SQLITE_ROW)
        return true;
    if (code != SQLITE_DONE)
        db_fail(cursor->ledger);
    sqlite3_reset(cursor->statement);
    cursor->statement = NULL;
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
    int64_t number = db_next(&cursor) ? column_number(&cursor) : MULLIGAN_UNSET;

    sqlite3_reset(cursor.statement);
    return number;
}

int64_t column_number(struct cursor *cursor)
{
    sqlite3_value *value = sqlite3_column_value(cursor->statement, cursor->column++);

    return sqlite3_value_type(value) == SQLITE_NULL ? MULLIGAN_UNSET : sqlite3_value_int64(value);
}

const char *column_text(struct cursor *cursor)
{
    const unsigned char *text = sqlite3_column_text(cursor->statement, cursor->column++);

    return text ? (const char *)text : "";
}

const void *column_blob(struct cursor *cursor, size_t *size)
{
    const void *data = sqlite3_column_blob(cursor->statement, cursor->column);

    *size = sqlite3_column_bytes(cursor->statement, cursor->column++);
    return data;
}

int column_choice(struct cursor *cursor, const char *const *names)
{
    const char *text = column_text(cursor);

    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], text) == 0)
            return i;
    return 0;
}
