#include "ledger/db.h"

#include "util/text.h"

#include <inttypes.h>

#define APPLICATION_ID 0x4d756c6c /* "Mull" */

/* docs/ledger.md says what each column means. A change needs a new version and a migration. */
static const char schema[] =
    "CREATE TABLE graph (id INTEGER PRIMARY KEY);"
    "CREATE TABLE node (graph, position, name, is_join, needs, description,"
    " PRIMARY KEY (graph, position)) WITHOUT ROWID;"
    "CREATE TABLE run (id INTEGER PRIMARY KEY, lineage, graph, status, started_ms, ended_ms,"
    " subject, label, max_attempts, scope, attempts, failures, version, targeted);"
    "CREATE TABLE plugin (run, chain, policy, name, version, sha256, sandbox,"
    " PRIMARY KEY (run, chain, policy)) WITHOUT ROWID;"
    "CREATE TABLE attempt (run, module, attempt, position, round, status, why, log, tag, remote,"
    " own_chain, own_retries, own_max_attempts,"
    " max_attempts, memory_mb, timeout_ms, seed, started_ms, job, node, sequence, ended_ms,"
    " duration_ms, peak_memory_mb, kind, exit_code, signal, error_type, error_message,"
    " action, reason, asked_delay_ms, asked_memory_mb, asked_timeout_ms, history_seen,"
    " sequel, delay_ms, capped, next_memory_mb, next_timeout_ms, withheld_by,"
    " PRIMARY KEY (run, module, attempt)) WITHOUT ROWID;"
    "CREATE TABLE evidence (run, module, attempt, command, stderr_tail, stdout_tail,"
    " PRIMARY KEY (run, module, attempt)) WITHOUT ROWID;"
    "CREATE TABLE trail (run, module, attempt, position, policy, outcome, reason, sha256,"
    " duration_us, PRIMARY KEY (run, module, attempt, position)) WITHOUT ROWID;"
    "CREATE TABLE reuse (run, first, last, PRIMARY KEY (run, first)) WITHOUT ROWID;"
    "CREATE TABLE standing (module PRIMARY KEY, kind, run, attempt, key, stamp, memos)"
    " WITHOUT ROWID;"
    "CREATE INDEX standing_remote ON standing (module) WHERE kind = 'remote';"
    "CREATE TABLE flaky (module PRIMARY KEY, recoveries, last_run) WITHOUT ROWID;"
    "CREATE INDEX flaky_rank ON flaky (recoveries, last_run);"
    "CREATE TABLE conduct (policy, outcome, count, PRIMARY KEY (policy, outcome)) WITHOUT ROWID;";

bool schema_check(struct ledger *ledger, bool *empty, struct errors *errors)
{
    int64_t application = db_number(ledger, "PRAGMA application_id", NULL);
    int64_t version = db_number(ledger, "PRAGMA user_version", NULL);

    *empty = !application && !version && !db_number(ledger, "PRAGMA schema_version", NULL);
    if (!ledger_commit(ledger, errors))
        return false;
    if (!*empty && (application != APPLICATION_ID || version < 1))
        return errors_add(errors, "mulligan: %s is not a mulligan ledger; it was left as it is",
                          ledger->path);
    if (version > LEDGER_VERSION)
        return errors_add(errors,
                          "mulligan: the ledger %s has format version %" PRId64 ", from a newer "
                          "mulligan; this one knows up to %d, and left it as it is",
                          ledger->path, version, LEDGER_VERSION);
    return true;
}

bool schema_create(struct ledger *ledger)
{
    char *sql = xasprintf(
        "BEGIN IMMEDIATE; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT", schema,
        APPLICATION_ID, LEDGER_VERSION);

    if (sqlite3_exec(ledger->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        db_fail(ledger);
    free(sql);
    return !ledger->fault;
}
