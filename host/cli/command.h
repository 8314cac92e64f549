/* A subcommand: its name, its options and its help, from which the man page is made too. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "config/keys.h"
#include "project/project.h"

enum exit_status {
    EXIT_OK,
    EXIT_FAILED,
    EXIT_USAGE,
    EXIT_HOST,
    EXIT_EXEC = 125,
    EXIT_SIGNALLED = 128
};

/* Every command's options land here. Unset is NULL, false, empty or MULLIGAN_UNSET. */
struct arguments {
    struct project_options project; /* its targets are the operands */
    const char *cases;              /* a file of failures, as JSON Lines */
    int64_t since_ms;               /* 0 for no limit */
    int language;
    bool undecided, record;
    const char *script, *name, *output, *label, *events;
    int64_t deadline_ms, patience_ms, idle_timeout_ms, grace_ms;
    bool stream, idempotent;
    int64_t run, attempt, max_attempts, retries, retry_delay_ms, timeout_ms, memory_mb, keep;
    bool all, json, dry_run, resume, force, adopt, fail_fast, user, check, junit, dot, history,
        strict, only_out, only_err, quiet;
};

struct option_spec {
    struct key key;    /* its name is the long option; a KEY_LIST gathers each use as one item */
    char letter;       /* or 0 */
    const char *value; /* what the help calls it; NULL for a flag */
    const char *help;
};

/* The last arguments are the least value and, for a KEY_CHOICE, the choices. */
#define OPTION(option, key_type, field, ...)                                               \
    {                                                                                      \
        .name = (option), .type = (key_type), .offset = offsetof(struct arguments, field), \
        .least = __VA_ARGS__                                                               \
    }
#define FLAG(option, short_form, field, text)                                             \
    {                                                                                     \
        .key = OPTION(option, KEY_BOOL, field, 0), .letter = (short_form), .help = (text) \
    }
#define TEXT_OPTION(option, short_form, field, shown_as, text)                                  \
    {                                                                                           \
        .key = OPTION(option, KEY_TEXT, field, 0), .letter = (short_form), .value = (shown_as), \
        .help = (text)                                                                          \
    }

#define PLAN_OPTION TEXT_OPTION("file", 'f', project.plan, "PLAN", "the plan file (plan.ini)")
#define STATE_OPTION \
    TEXT_OPTION("state", 0, project.state, "DIR", "where state is kept (.mulligan beside the plan)")
#define CHAIN_OPTION(text) TEXT_OPTION("chain", 0, project.chain, "CHAIN", text)
#define RUN_OPTION(text)                                                       \
    {                                                                          \
        .key = OPTION("run", KEY_COUNT, run, 1), .value = "ID", .help = (text) \
    }
/* Those of struct event_options. */
#define EVENT_OPTIONS                                                              \
    FLAG("quiet", 'q', quiet, "print only a final failure and a plugin's faults"), \
        TEXT_OPTION("events", 0, events, "FILE", "append a JSON line for each event")
/* Those that say which ledger to read. */
#define LEDGER_OPTIONS \
    PLAN_OPTION, STATE_OPTION, FLAG("user", 0, user, "use the ledger of exec, not a plan's")
/* Those that shape a plan. */
#define PROJECT_OPTIONS                                                                   \
    PLAN_OPTION, CHAIN_OPTION("replace the plan's chain; a module's own stays"),          \
        {.key = OPTION("jobs", KEY_COUNT, project.jobs, 1),                               \
         .letter = 'j',                                                                   \
         .value = "N",                                                                    \
         .help = "how many cpus local modules may take at once"},                         \
        {.key = OPTION("set", KEY_LIST, project.settings, 0),                             \
         .value = "KEY=VALUE",                                                            \
         .help = "override a value of [context] or [params]"},                            \
        {.key = OPTION("runner", KEY_CHOICE, project.runner, 0, .choices = runner_names), \
         .value = "RUNNER",                                                               \
         .help = "local or slurm; a module's own stays"},                                 \
        STATE_OPTION

struct command {
    const char *name;
    const char *operands; /* for the usage line */
    size_t least, most;   /* operands */
    const char *summary, *description;
    const struct option_spec *options; /* ends in all zeros */
    int (*main)(const struct arguments *arguments, struct errors *errors);
    bool wraps; /* its operands are another command, whose options and statuses are not ours */
};

extern const struct command run_command, exec_command, check_command, decide_command,
    status_command, stats_command, ledger_command, logs_command, explain_command, report_command,
    gc_command, failures_command, replay_command, plugin_list_command, plugin_info_command,
    plugin_new_command, plugin_check_command;

/* Sets *wants_help and stops at --help. argv[0] is skipped. */
bool arguments_parse(struct arguments *arguments, const struct command *command, int argc,
                     char **argv, bool *wants_help, struct errors *errors);
void arguments_finish(struct arguments *arguments);
void command_print_help(const struct command *command);

#endif
