/* The keys that format 1 recorded, until reuse/format_1.c has converted them. */
#ifndef LEDGER_OLD_RECORDS_H
#define LEDGER_OLD_RECORDS_H

#include "ledger/ledger.h"

struct old_key {
    uint64_t command, context, outputs, script, inputs, needs;
};

bool ledger_has_old_keys(struct ledger *ledger);
/* By the row of a module's record. The key is all zeros if there was none. */
bool ledger_find_old_key(struct ledger *ledger, int64_t row, struct old_key *key);
void ledger_forget_old_key(struct ledger *ledger, int64_t row);

#endif
