/* Reads and writes the tables module, file_digest and aside. */
#include "ledger/modules.h"

#include "ledger/db.h"

#define SELECT_RECORDS                                                                         \
    "SELECT id, identity, name, success, later, held, irreplaceable, orphaned, run, ended_ms," \
    " result, result_kind, parts, open_run, open_started_ms, open_attempt, open_parts FROM module"

static const char *const result_kind_names[] = {"content", "attempt", NULL};

uint64_t ledger_module_identity(const char *name)
{
    return hash_text(0, name);
}

struct cursor ledger_module_records(struct ledger *ledger)
{
    return db_query(ledger, SELECT_RECORDS, NULL);
}

struct cursor ledger_module_records_named(struct ledger *ledger, const char *name)
{
    return db_query(ledger, SELECT_RECORDS " WHERE name = :name ORDER BY run DESC",
                    VALUES(TEXT("name", name)));
}

bool ledger_next_module_record(struct cursor *cursor, struct module_record *record)
{
    if (!db_next(cursor))
        return false;
    *record = (struct module_record){.row = column_number(cursor, "id")};
    record->identity = column_number(cursor, "identity");
    record->name = column_text(cursor, "name");
    record->state.success = column_choice(cursor, "success", success_state_names);
    record->state.later = column_choice(cursor, "later", later_attempt_names);
    record->state.is_held = column_or_zero(cursor, "held");
    record->state.is_irreplaceable = column_or_zero(cursor, "irreplaceable");
    record->state.is_orphaned = column_or_zero(cursor, "orphaned");
    record->run = column_or_zero(cursor, "run");
    record->ended_ms = column_or_zero(cursor, "ended_ms");
    record->result = column_digest(cursor, "result");
    record->result_kind = column_choice(cursor, "result_kind", result_kind_names);
    record->parts.data = column_blob(cursor, "parts", &record->parts.size);
    if (record_state_is_open(record->state) || record->state.is_held) {
        record->open_run = column_or_zero(cursor, "open_run");
        record->open_started_ms = column_or_zero(cursor, "open_started_ms");
        record->open_attempt = (int)column_or_zero(cursor, "open_attempt");
        record->open_parts.data = column_blob(cursor, "open_parts", &record->open_parts.size);
    }
    return true;
}

void ledger_write_module_record(struct ledger *ledger, struct module_record *record)
{
    const struct record_state *state = &record->state;
    int64_t row = record->row ? record->row : MULLIGAN_UNSET;

    db_insert(
        ledger, "module",
        VALUES(OPTIONAL("id", row), NUMBER("identity", record->identity),
               TEXT("name", record->name), TEXT("success", success_state_names[state->success]),
               TEXT("later", later_attempt_names[state->later]), NUMBER("held", state->is_held),
               NUMBER("irreplaceable", state->is_irreplaceable),
               NUMBER("orphaned", state->is_orphaned),
               TEXT("result_kind", result_kind_names[record->result_kind]),
               NUMBER("run", record->run), NUMBER("ended_ms", record->ended_ms),
               BLOB("result", &record->result, sizeof record->result),
               BLOB("parts", record->parts.data, record->parts.size),
               NUMBER("open_run", record->open_run),
               NUMBER("open_started_ms", record->open_started_ms),
               NUMBER("open_attempt", record->open_attempt),
               BLOB("open_parts", record->open_parts.data, record->open_parts.size)));
    if (!record->row && !ledger->fault)
        record->row = sqlite3_last_insert_rowid(ledger->db);
}

void ledger_load_digests(struct ledger *ledger)
{
    struct cursor cursor = db_query(ledger, "SELECT identity, content FROM file_digest", NULL);

    while (db_next(&cursor)) {
        struct cached_digest entry = {.identity = column_digest(&cursor, "identity")};

        entry.content = column_digest(&cursor, "content");
        digest_cache_load(&entry);
    }
}

void ledger_write_digest(struct ledger *ledger, const struct cached_digest *entry)
{
    db_insert(ledger, "file_digest",
              VALUES(NUMBER("path", entry->path),
                     BLOB("identity", &entry->identity, sizeof entry->identity),
                     BLOB("content", &entry->content, sizeof entry->content)));
}

void ledger_save_digests(struct ledger *ledger)
{
    cached_digest_array added = digest_cache_take_new();

    array_each (entry, &added)
        ledger_write_digest(ledger, entry);
    free(added.items);
}

int64_t ledger_aside_bytes(struct ledger *ledger)
{
    int64_t bytes = db_number(ledger, "SELECT bytes FROM aside", NULL);

    return MAX(bytes, 0);
}

void ledger_set_aside_bytes(struct ledger *ledger, int64_t bytes)
{
    db_insert(ledger, "aside", VALUES(NUMBER("id", 1), NUMBER("bytes", bytes)));
}
