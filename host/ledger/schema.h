/* The ledger's tables, and how those of an older format become them. For this folder only. */
#ifndef LEDGER_SCHEMA_H
#define LEDGER_SCHEMA_H

#include "ledger/db.h"

/* Sets the file's format, 0 if it is empty. Refuses one that is damaged, foreign or newer. */
bool schema_check(struct ledger *ledger, int *format, struct errors *errors);
/* Creates or migrates the tables. It is one transaction, which ledger_commit() ends. */
void schema_upgrade(struct ledger *ledger, int format);

/* The steps of migrations that are written in C. */
void convert_standings(struct ledger *ledger);
void sign_old_failures(struct ledger *ledger);
void lift_old_blocks(struct ledger *ledger);
void mask_old_secrets(struct ledger *ledger);

#endif
