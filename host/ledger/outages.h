/* The stretches of a run in which a server was down or busy. */
#ifndef LEDGER_OUTAGES_H
#define LEDGER_OUTAGES_H

#include "ledger/ledger.h"

struct outage_record {
    const char *server; /* masked */
    int condition;      /* enum mulligan_condition */
    int64_t began_ms;
    int64_t ended_ms; /* MULLIGAN_UNSET if the run has not seen its end */
};

void ledger_begin_outage(struct ledger *ledger, int64_t run, int64_t sequence,
                         const struct outage_record *outage);
/* Ends the server's open one. */
void ledger_end_outage(struct ledger *ledger, int64_t run, const struct outage_record *outage);

/* Oldest first. */
struct cursor ledger_outages(struct ledger *ledger, int64_t run);
bool ledger_next_outage(struct cursor *cursor, struct outage_record *outage);

#endif
