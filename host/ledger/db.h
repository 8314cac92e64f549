/* SQLite plumbing, for this folder only. */
#ifndef LEDGER_DB_H
#define LEDGER_DB_H

#include "ledger/ledger.h"

#include <sqlite3.h>

struct prepared {
    const char *sql; /* a literal, known by its address */
    sqlite3_stmt *statement;
};

struct ledger {
    sqlite3 *db;
    char *path;
    bool writable, shared, in_transaction;
    bool spoilt; /* a commit has failed */
    int lock_fd; /* the host of run N holds a lock on byte N of this file */
    int file_fd; /* to notice that the file is deleted */
    ARRAY(struct prepared) statements;
    char *fault; /* the first since the last commit, or NULL */
};

struct value {
    int type;       /* SQLITE_INTEGER, SQLITE_TEXT, SQLITE_BLOB or SQLITE_NULL */
    int64_t number; /* or a blob's size */
    const void *data;
};

#define NUMBER(n)                          \
    {                                      \
        SQLITE_INTEGER, (int64_t)(n), NULL \
    }
/* NULL for MULLIGAN_UNSET. */
#define OPTIONAL(n)                                                     \
    {                                                                   \
        (n) == MULLIGAN_UNSET ? SQLITE_NULL : SQLITE_INTEGER, (n), NULL \
    }
#define TEXT(text)             \
    {                          \
        SQLITE_TEXT, 0, (text) \
    }
#define BLOB(data, size)                     \
    {                                        \
        SQLITE_BLOB, (int64_t)(size), (data) \
    }
#define VALUES(...) ((const struct value[]){__VA_ARGS__})

/* sql is a literal, with a value for each parameter. The values are copied. */
struct cursor db_query(struct ledger *ledger, const char *sql, const struct value *values);
/* Moves to the next row. An error ends the rows and is kept for ledger_commit(). */
bool db_next(struct cursor *cursor);
void db_write(struct ledger *ledger, const char *sql, const struct value *values);
/* The first column of the first row; MULLIGAN_UNSET if it is NULL or there is none. */
int64_t db_number(struct ledger *ledger, const char *sql, const struct value *values);

/* Each reads the row's next column. NULL gives MULLIGAN_UNSET, "" or the first name. */
int64_t column_number(struct cursor *cursor);
const char *column_text(struct cursor *cursor);
const void *column_blob(struct cursor *cursor, size_t *size);
int column_choice(struct cursor *cursor, const char *const *names);

/* Keeps SQLite's last error as the fault. */
void db_fail(struct ledger *ledger);
/* Runs a literal without beginning a transaction. */
bool db_exec(struct ledger *ledger, const char *sql);
void db_forget_statements(struct ledger *ledger);

/* schema.c */
bool schema_check(struct ledger *ledger, bool *empty, struct errors *errors);
bool schema_create(struct ledger *ledger);

#endif
