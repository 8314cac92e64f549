#include "ledger/standing.h"

#include "ledger/db.h"

#include <string.h>

static const char *const kind_names[] = {"none", "started", "success", "unsteady",
                                         "held", "remote",  NULL};

static void column_copy(struct cursor *cursor, void *to, size_t wanted)
{
    size_t size;
    const void *data = column_blob(cursor, &size);

    if (size == wanted)
        memcpy(to, data, size);
}

struct standing ledger_read_standing(struct ledger *ledger, const char *module)
{
    struct cursor cursor = db_query(
        ledger, "SELECT kind, run, attempt, key, stamp, memos FROM standing WHERE module = ?",
        VALUES(TEXT(module)));
    struct standing standing = {STANDING_NONE};

    if (db_next(&cursor)) {
        standing.kind = column_choice(&cursor, kind_names);
        standing.run = column_number(&cursor);
        standing.attempt = (int)column_number(&cursor);
        column_copy(&cursor, standing.key, sizeof standing.key);
        column_copy(&cursor, &standing.stamp, sizeof standing.stamp);
        standing.memos = column_blob(&cursor, &standing.memos_size);
    }
    return standing;
}

void ledger_write_standing(struct ledger *ledger, const char *module,
                           const struct standing *standing)
{
    db_write(ledger, "INSERT OR REPLACE INTO standing VALUES (?, ?, ?, ?, ?, ?, ?)",
             VALUES(TEXT(module), TEXT(kind_names[standing->kind]), NUMBER(standing->run),
                    NUMBER(standing->attempt), BLOB(standing->key, sizeof standing->key),
                    BLOB(&standing->stamp, sizeof standing->stamp),
                    BLOB(standing->memos, standing->memos_size)));
}

void ledger_unsteady_standing(struct ledger *ledger, const char *module)
{
    db_write(ledger, "UPDATE standing SET kind = 'unsteady' WHERE module = ?",
             VALUES(TEXT(module)));
}

string_array ledger_remote_modules(struct ledger *ledger)
{
    struct cursor cursor =
        db_query(ledger, "SELECT module FROM standing WHERE kind = 'remote'", NULL);
    string_array modules = {0};

    while (db_next(&cursor))
        array_push(&modules, xstrdup(column_text(&cursor)));
    return modules;
}
