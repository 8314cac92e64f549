/* Whether a module's earlier success still stands, and what to record of a new one. */
#ifndef RUN_REUSE_H
#define RUN_REUSE_H

#include "ledger/standing.h"
#include "outputs/survey.h"
#include "plan/plan.h"

#define HELD_BECAUSE \
    "it was interrupted in its only attempt and may have done its work; name it to run it again"

/* A module whose outputs were read so soon after they were written that they have no memos. */
struct fresh {
    uint32_t index;
    int64_t read_ms;
};

/* What one run knows. */
struct reuse {
    const struct plan *plan;
    struct ledger *ledger;
    bool force_all, force_named;
    int64_t resumed; /* successes from this run on are kept whatever "reuse" says; or 0 */
    uint64_t context;
    struct digest *stamps; /* of each module that has succeeded or been reused */
    struct stat state;
    ARRAY(struct fresh) fresh;
};

void reuse_init(struct reuse *reuse, const struct plan *plan, struct ledger *ledger,
                const char *state);
void reuse_finish(struct reuse *reuse);

/* One module under review. Its prerequisites must have their stamps. */
struct review {
    struct reuse *reuse;
    uint32_t index;
    const struct module *module;
    struct standing was, is; /* without their memos */
    struct few_memos memos;
    uint64_t memos_hash;                /* of those that were stored */
    char *script_path, *validator_path; /* the scripts that they start with, or NULL */
    struct survey script, validator, inputs, outputs;
    bool with_outputs;
    bool edited;      /* an output is there, but not as it was recorded */
    uint64_t sources; /* the inputs and the script, with their times, before the attempt */
    atomic_bool aborted;
};

void review_init(struct review *review, struct reuse *reuse, uint32_t index);
void review_finish(struct review *review);

/* Reads the files. The quick one returns false if that takes long; the other suits a thread. */
bool review_survey_quickly(struct review *review);
void review_survey(struct review *review);

/* After a survey, before an attempt. Why it must run, for the caller to free; NULL to reuse it. */
char *review_verdict(struct review *review);
/* What keeps an input or the script from being read, or NULL. */
const char *review_input_problem(const struct review *review);
/* It was interrupted in its only attempt, and has not been named. */
bool review_is_held(const struct review *review);
/* Only its inputs are not as they were, and a prerequisite that is to run may put that right. */
bool review_awaits_prerequisites(const struct review *review, bool any_runs);
/* Its last job may still be running, and would do the same work. */
bool review_may_adopt(const struct review *review);

/* Each writes the module's standing. review_succeed() comes after a second survey. */
void review_keep(struct review *review);
void review_begin(struct review *review, int64_t run, int attempt, bool remote);
void review_fail(struct review *review);
void review_succeed(struct review *review, uint64_t tag);

#endif
