/* Where each module stands between runs: all that a later run needs to know about it. */
#ifndef LEDGER_STANDING_H
#define LEDGER_STANDING_H

#include "ledger/ledger.h"
#include "outputs/memo.h"

enum standing_kind {
    STANDING_NONE,    /* it has never succeeded */
    STANDING_STARTED, /* its last attempt has not succeeded */
    STANDING_SUCCESS,
    STANDING_UNSTEADY, /* it succeeded, but an input changed meanwhile */
    STANDING_HELD,     /* its one attempt has begun; a later run that finds this holds it back */
    STANDING_REMOTE,   /* its attempt is a job that may still be running */
};

/* The parts of a module's key. Apart, they can say what changed. */
enum key_part {
    PART_COMMAND,
    PART_CONTEXT,
    PART_OUTPUTS,
    PART_SCRIPT,
    PART_INPUTS,
    PART_NEEDS,
    KEY_PARTS
};

struct standing {
    enum standing_kind kind;
    int64_t run;
    int attempt;
    uint64_t key[KEY_PARTS];
    struct digest stamp; /* of its outputs; without any, unique to the success */
    const void *memos;   /* of its files; when read, they last until the next read */
    size_t memos_size;
};

struct standing ledger_read_standing(struct ledger *ledger, const char *module);
void ledger_write_standing(struct ledger *ledger, const char *module,
                           const struct standing *standing);
/* Makes it STANDING_UNSTEADY. */
void ledger_unsteady_standing(struct ledger *ledger, const char *module);
/* The names of the modules that are STANDING_REMOTE. */
string_array ledger_remote_modules(struct ledger *ledger);

#endif
