/* All that a later run needs to know: each module's record, and what spares it work on files. */
#ifndef LEDGER_MODULES_H
#define LEDGER_MODULES_H

#include "ledger/ledger.h"
#include "outputs/digest_cache.h"
#include "types/record_state.h"

enum result_kind {
    RESULT_OF_CONTENT, /* a digest of its outputs */
    RESULT_OF_ATTEMPT, /* its outputs say nothing, so each attempt gives a new result */
};

/* Borrowed bytes; see reuse/parts.h for what they hold. */
struct packed_parts {
    const void *data;
    size_t size;
};

struct module_record {
    int64_t row;       /* 0 until it is first written */
    uint64_t identity; /* see ledger_module_identity() */
    const char *name;  /* masked */
    struct record_state state;
    uint32_t module; /* its id in the plan at hand, or NOWHERE; this is not stored */

    /* Of its last success. */
    int64_t run, ended_ms;
    struct digest result; /* what stands for it in the keys of those that need it */
    enum result_kind result_kind;
    struct packed_parts parts; /* its key and its outputs */

    /* While an attempt is open, or has left the module held. */
    int64_t open_run, open_started_ms;
    int open_attempt;
    struct packed_parts open_parts;
};

/* From the name before it is masked, so that masking has no say in it. */
uint64_t ledger_module_identity(const char *name);

struct cursor ledger_module_records(struct ledger *ledger);
/* Those with this masked name. */
struct cursor ledger_module_records_named(struct ledger *ledger, const char *name);
bool ledger_next_module_record(struct cursor *cursor, struct module_record *record);
/* Sets record->row if it is new. */
void ledger_write_module_record(struct ledger *ledger, struct module_record *record);

/* To and from the process's cache of digests. */
void ledger_load_digests(struct ledger *ledger);
void ledger_save_digests(struct ledger *ledger);
void ledger_write_digest(struct ledger *ledger, const struct cached_digest *entry);

/* How much has been set aside, so that no run has to look. */
int64_t ledger_aside_bytes(struct ledger *ledger);
void ledger_set_aside_bytes(struct ledger *ledger, int64_t bytes);

#endif
