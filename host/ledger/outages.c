/* Writes and reads the table outage. */
#include "ledger/outages.h"

#include "ledger/db.h"

#include <mulligan/options.h>

void ledger_begin_outage(struct ledger *ledger, int64_t run, int64_t sequence,
                         const struct outage_record *outage)
{
    db_insert(ledger, "outage",
              VALUES(NUMBER("run", run), TEXT("server", outage->server),
                     NUMBER("sequence", sequence),
                     TEXT("condition", mulligan_condition_names()[outage->condition]),
                     NUMBER("began_ms", outage->began_ms)));
}

void ledger_end_outage(struct ledger *ledger, int64_t run, const struct outage_record *outage)
{
    db_write(ledger,
             "UPDATE outage SET ended_ms = :ended_ms"
             " WHERE run = :run AND server = :server AND ended_ms IS NULL",
             VALUES(NUMBER("run", run), TEXT("server", outage->server),
                    NUMBER("ended_ms", outage->ended_ms)));
}

struct cursor ledger_outages(struct ledger *ledger, int64_t run)
{
    return db_query(ledger,
                    "SELECT server, condition, began_ms, ended_ms FROM outage WHERE run = :run"
                    " ORDER BY sequence",
                    VALUES(NUMBER("run", run)));
}

bool ledger_next_outage(struct cursor *cursor, struct outage_record *outage)
{
    if (!db_next(cursor))
        return false;
    *outage = (struct outage_record){
        .server = column_text(cursor, "server"),
        .condition = column_choice(cursor, "condition", mulligan_condition_names()),
        .began_ms = column_number(cursor, "began_ms"),
        .ended_ms = column_number(cursor, "ended_ms"),
    };
    return true;
}
