/* Carries out a project's plan: the scheduler's steps, with runners, chains and the ledger. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include "run/project.h"
#include "runner/attached.h"

struct run_options {
    const char *subject; /* what the ledger calls the run; masked */
    bool resume, force, has_targets;
    /* For exec: one command on our own streams, never reused, with a ledger that is a courtesy. */
    struct attached *attached;
};

struct run_result {
    int64_t id;
    enum status status; /* interrupted if the host could not go on, as errors then says */
    int signal;         /* that cancelled it, or 0 */
    bool typed;         /* it was Ctrl-C, and was left to exec's command */
    bool displaced; /* something that no module is known to have written was at an output path */
    bool set_aside; /* some output was moved */
    /* Of the attempt that ended last. */
    int kind, exit_code, exit_signal;
    bool cut_short; /* it was killed, or judged worth another try: its output is not whole */
};

/* The project's state must be open for writing, and its folder entered. */
struct run_result run_execute(struct project *project, const struct run_options *options,
                              struct errors *errors);

#endif
