/* The steps from format 1 that concern modules' records and failures, and the table old_key. */
#include "ledger/old_records.h"

#include "failure/record.h"
#include "ledger/attempts.h"
#include "ledger/modules.h"
#include "ledger/schema.h"

/* How format 1 ended a masked name: with "+" and eight hexadecimal digits. */
#define SHORT_HASH_LENGTH 9

static uint64_t identity_in_format_1(const char *name)
{
    size_t length = strlen(name);

    if (strstr(name, "***") && length > SHORT_HASH_LENGTH &&
        name[length - SHORT_HASH_LENGTH] == '+')
        return strtoull(name + length - SHORT_HASH_LENGTH + 1, NULL, 16);
    return ledger_module_identity(name);
}

/* Each memo was an identity and a content. It had no path, so a part of its identity stands in. */
static void convert_memos(struct ledger *ledger, const char *memos, size_t size)
{
    struct cached_digest entry;

    for (size_t at = 0; at + 2 * sizeof(struct digest) <= size; at += 2 * sizeof(struct digest)) {
        memcpy(&entry.identity, memos + at, sizeof entry.identity);
        memcpy(&entry.content, memos + at + sizeof entry.identity, sizeof entry.content);
        entry.path = entry.identity.low;
        ledger_write_digest(ledger, &entry);
    }
}

/* A module that only ever failed had no standing, but it owns its outputs all the same. */
void convert_standings(struct ledger *ledger)
{
    struct cursor cursor = db_query(
        ledger,
        "SELECT standing.module AS module, "
        /* The flags of format 2, which schema.c takes apart. */
        " 1024 + CASE standing.kind WHEN 'success' THEN 1 WHEN 'unsteady' THEN 5"
        " WHEN 'held' THEN 2080 WHEN 'remote' THEN 768 ELSE 2048 END AS flags,"
        " standing.run AS run,"
        " standing.attempt AS attempt, ended_ms, stamp, standing.key AS key, memos FROM "
        "standing LEFT JOIN attempt"
        " USING (run, module, attempt)"
        " UNION ALL SELECT DISTINCT module, 1024 + 2048, 0, 0, 0, NULL, NULL, NULL FROM attempt"
        " WHERE attempt > 0 AND log != '' AND module NOT IN (SELECT module FROM standing)",
        NULL);

    while (db_next(&cursor)) {
        const char *name = column_text(&cursor, "module");
        int64_t run = column_or_zero(&cursor, "run");
        struct digest result = column_digest(&cursor, "stamp");
        size_t key_size, memos_size;
        const void *key = column_blob(&cursor, "key", &key_size);
        const void *memos = column_blob(&cursor, "memos", &memos_size);

        db_insert(ledger, "module",
                  VALUES(NUMBER("identity", identity_in_format_1(name)), TEXT("name", name),
                         NUMBER("flags", column_number(&cursor, "flags")), NUMBER("run", run),
                         NUMBER("ended_ms", column_or_zero(&cursor, "ended_ms")),
                         BLOB("result", &result, sizeof result), BLOB("parts", key, key_size),
                         NUMBER("open_run", run),
                         NUMBER("open_attempt", column_or_zero(&cursor, "attempt"))));
        convert_memos(ledger, memos, memos_size);
    }
}

void sign_old_failures(struct ledger *ledger)
{
    struct cursor cursor = db_query(ledger,
                                    "SELECT run, module, attempt FROM evidence JOIN attempt"
                                    " USING (run, module, attempt) WHERE signature IS NULL",
                                    NULL);

    while (db_next(&cursor)) {
        int64_t run = column_number(&cursor, "run"), number = column_number(&cursor, "attempt");
        const char *module = column_text(&cursor, "module");
        struct mulligan_failure *failure;
        struct attempt_record attempt;

        if (!ledger_find_attempt(ledger, run, module, (int)number, &attempt))
            continue;
        ledger_read_evidence(ledger, &attempt);
        failure = failure_reread(&attempt.facts);
        db_update(ledger, "attempt",
                  VALUES(NUMBER("run", run), TEXT("module", module), NUMBER("attempt", number)),
                  VALUES(TEXT("signature", failure->signature)));
        free(failure);
    }
}

bool ledger_has_old_keys(struct ledger *ledger)
{
    return db_number(ledger, "SELECT 1 FROM old_key LIMIT 1", NULL) == 1;
}

bool ledger_find_old_key(struct ledger *ledger, int64_t row, struct old_key *key)
{
    struct cursor cursor =
        db_query(ledger, "SELECT key FROM old_key WHERE module = :row", VALUES(NUMBER("row", row)));
    const void *data;
    size_t size;

    if (!db_next(&cursor))
        return false;
    data = column_blob(&cursor, "key", &size);
    *key = (struct old_key){0};
    if (size == sizeof *key)
        memcpy(key, data, size);
    return true;
}

void ledger_forget_old_key(struct ledger *ledger, int64_t row)
{
    db_write(ledger, "DELETE FROM old_key WHERE module = :row", VALUES(NUMBER("row", row)));
}
