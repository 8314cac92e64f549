/* Forgets old runs, and all the rows that belong to them. */
#include "ledger/prune.h"

#include "ledger/db.h"
#include "ledger/runs.h"

#define GONE "NOT IN (SELECT id FROM run)"

void ledger_prune(struct ledger *ledger, int64_t kept)
{
    static const char *const leftovers[] = {
        "DELETE FROM plugin WHERE run " GONE,
        "DELETE FROM notice WHERE run " GONE,
        "DELETE FROM outage WHERE run " GONE,
        "DELETE FROM attempt WHERE run " GONE,
        "DELETE FROM evidence WHERE run " GONE,
        "DELETE FROM trail WHERE run " GONE,
        "DELETE FROM flaky WHERE last_run " GONE,
        "DELETE FROM graph WHERE id NOT IN (SELECT graph FROM run)",
        "DELETE FROM node WHERE graph NOT IN (SELECT id FROM graph)",
    };

    for (int64_t id = 0; (id = ledger_next_dead_run(ledger, id)) != MULLIGAN_UNSET;)
        ledger_end_dead_run(ledger, id);
    for (int failed = 0; failed <= 1; failed++)
        db_write(ledger,
                 "DELETE FROM run WHERE id IN (SELECT id FROM run WHERE status != 'running'"
                 " AND (failures > 0) = :failed ORDER BY id DESC LIMIT -1 OFFSET :kept)",
                 VALUES(NUMBER("failed", failed), NUMBER("kept", kept)));
    for (size_t i = 0; i < LENGTH(leftovers); i++)
        db_write(ledger, leftovers[i], NULL);
}
