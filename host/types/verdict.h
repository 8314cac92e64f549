/* What a chain said of one failure, and what came of that. */
#ifndef TYPES_VERDICT_H
#define TYPES_VERDICT_H

#include "util/array.h"
#include "util/buf.h"

#include <mulligan/policy.h>
#include <stdbool.h>

/* The first three are enum mulligan_action. All the others count as DEFAULT. */
enum outcome {
    OUTCOME_DEFAULT,
    OUTCOME_RETRY,
    OUTCOME_FAIL,
    OUTCOME_ERROR,
    OUTCOME_INVALID,
    OUTCOME_CRASHED,
    OUTCOME_EXITED,
    OUTCOME_TIMEOUT,
    OUTCOME_SKIPPED, /* it was sitting out */
};

extern const char *const outcome_names[];

/*
 * What a policy said of a failure. This one struct carries it from the plugin to the ledger. The
 * strings belong to whoever produced the decision.
 */
struct decision {
    enum outcome outcome;
    int64_t delay_ms, memory_mb, timeout_ms; /* MULLIGAN_UNSET unless a retry asked for them */
    int max_attempts;                        /* the same */
    int condition;                           /* enum mulligan_condition */
    const char *server; /* that it names in place of the failure's; may be empty */
    const char *reason; /* the policy's own, or the fault; may be empty */
};

/* A decision that asks for no delay and no limits. */
struct decision decision_plain(enum outcome outcome, const char *reason);
/* Whether it is a retry or a fail, which ends the search along a chain. */
bool decision_is_final(const struct decision *decision);
/* Whether outcome, delay and limits are the same. Reasons and servers do not count. */
bool decision_has_same_effect(const struct decision *a, const struct decision *b);
/* Why a number of it is out of range, or NULL. */
const char *decision_find_mistake(const struct decision *decision);
/* How a trail words it: "no decision", "crashed (SIGSEGV)". */
void decision_describe(struct buf *out, const struct decision *decision);

/* One policy's part in a verdict. */
struct answer {
    const char *policy;
    const char *sha256; /* of its plugin */
    struct decision decision;
    int64_t duration_us;
    bool shadow;       /* the policy was asked, but may not decide */
    bool would_change; /* a shadow's decision, had it counted, would have changed the verdict */
};

/* Its strings belong to whoever produced it. */
struct verdict {
    /* The outcome is default, retry or fail. The reason sums up the trail, decider first. */
    struct decision decision;
    int64_t history_seen; /* how many attempts of the history the policies could read */
    ARRAY(struct answer) trail;
};

/* What the retry rule made of a verdict. */
enum retry_outcome {
    RETRY_GRANTED,
    RETRY_REFUSED,       /* the chain said FAIL */
    RETRY_UNDECIDED,     /* the chain said DEFAULT, and the module has no retries of its own */
    RETRY_EXHAUSTED,     /* no attempts remain */
    RETRY_WITHHELD,      /* it was retryable, but another failure of its round was not */
    RETRY_PAST_DEADLINE, /* the wait would not end before the deadline */
    RETRY_INPUTS_LOST,   /* files of its inputs disappeared, so it may have consumed them */
    RETRY_WAIT_TOO_LONG, /* the server asks for a wait of more than max_delay */
    RETRY_OUT_OF_PATIENCE,
};

extern const char *const retry_outcome_names[];

/* What a failure was, going by the other answers of its server. See schedule/waiter.h. */
enum wait_kind {
    WAIT_NONE,    /* nothing is known, or the command does not wait for servers */
    WAIT_OWN,     /* its own: the server serves others */
    WAIT_SUSPECT, /* perhaps the start of an outage, or a refusal by chance */
    WAIT_SERVER,  /* the server is down or busy, and will say when to try again */
    WAIT_OVER,    /* the same, but it has been so for longer than the command's patience */
};

extern const char *const wait_kind_names[];

struct wait {
    enum wait_kind kind;
    int uncounted;    /* the attempts up to this one that do not count against the chain's limit */
    int backoff_step; /* which of the chain's delays follows, or 0 to go by the attempts that count
                       */
    int met;          /* enum mulligan_condition: what was known of its servers as it started */
};

static inline bool wait_is_for_server(const struct wait *wait)
{
    return wait->kind == WAIT_SUSPECT || wait->kind == WAIT_SERVER;
}

struct retry_decision {
    struct wait wait;
    enum retry_outcome outcome;
    int64_t delay_ms;              /* MULLIGAN_UNSET without a retry */
    bool ends_with_outage;         /* the delay is over when another sees the server come back */
    bool capped;                   /* max_delay shortened it */
    int64_t memory_mb, timeout_ms; /* new limits, as granted, or MULLIGAN_UNSET */
};

#endif
