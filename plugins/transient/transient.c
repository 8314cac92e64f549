/* Retries what a retry can fix, stops at what it cannot, and abstains when unsure. */
#include "causes.h"

#include <mulligan/http.h>

#include <ctype.h>
#include <signal.h>
#include <sysexits.h>

#define EXIT_TIMED_OUT 124

static const struct cause throttled = {"the server is throttling", MULLIGAN_RETRY};
static const struct cause undecided = {"an HTTP status", MULLIGAN_DEFAULT};

static const struct cause *look_up(const struct mulligan_clue *clue)
{
    const struct cause *cause = causes;

    while (cause->name && !mulligan_says_any(clue, cause->phrases))
        cause++;
    return cause->name ? cause : NULL;
}

static const struct cause *match(const struct mulligan_failure *failure,
                                 const struct mulligan_clue *clue)
{
    int status = mulligan_http_status(clue);
    const struct cause *cause;

    if ((status == 400 || status == 403) && mulligan_is_throttled(failure))
        return &throttled;
    cause = look_up(clue);
    return cause || !status ? cause : &undecided;
}

/* What a symptom means when nothing before it explains it. */
static const struct cause *take_at_face_value(const struct mulligan_clue *symptom)
{
    static const struct cause missing = {"a package or version does not exist", MULLIGAN_FAIL};
    static const struct cause damaged = {"its input is cut short or of another format",
                                         MULLIGAN_FAIL};

    if (mulligan_says(symptom, "broken pipe") || mulligan_says(symptom, "from versions: none"))
        return NULL;
    return strstr(symptom->text, "package") || strstr(symptom->text, "distribution") ? &missing
                                                                                     : &damaged;
}

static const struct cause *find_cause(const struct mulligan_failure *failure)
{
    const struct mulligan_clue *symptom = NULL;
    const struct cause *likely = NULL, *relayed = NULL;
    struct mulligan_clues clues;

    mulligan_find_clues(failure, &clues);
    for (size_t i = 0; i < clues.count; i++) {
        const struct mulligan_clue *clue = &clues.all[i];
        const struct cause *cause;

        if (clue->behind && likely)
            break;
        if (clue->role == MULLIGAN_ROLE_SYMPTOM) {
            symptom = clue->behind ? symptom : clue;
            cause = match(failure, clue);
            if (cause && cause->action == MULLIGAN_FAIL && mulligan_says(clue, "syntax error"))
                return cause;
            continue;
        }
        /* A wrapper's own words only describe the command that it ran. */
        if (mulligan_says(clue, "*calledprocesserror") && !strstr(clue->text, "died with"))
            continue;
        cause = match(failure, clue);
        if (!cause)
            continue;
        if (!cause->loose) {
            if (clue->role != MULLIGAN_ROLE_RELAY || cause->action != MULLIGAN_RETRY)
                return cause;
            relayed = cause; /* scp says that the connection closed whatever ssh said before */
        } else if (!likely && !clue->behind &&
                   (clue->role == MULLIGAN_ROLE_ERROR ||
                    (i == 0 && clue->role == MULLIGAN_ROLE_OTHER))) {
            likely = cause;
        }
    }
    if (relayed)
        return relayed;
    return likely || !symptom ? likely : take_at_face_value(symptom);
}

/* An exception's name as words, so that NoBrokersAvailable or PoolTimeout speaks for itself. */
static const struct cause *cause_in_name(const char *type)
{
    struct mulligan_clue clue;
    char words[256];
    size_t length = 0;

    for (const char *at = type; *at && length < sizeof words - 2; at++) {
        if (isupper((unsigned char)*at) && length && islower((unsigned char)at[1]))
            words[length++] = ' ';
        words[length++] = *at;
        if (strchr(".:\\$", *at))
            length = 0;
    }
    mulligan_read_clue(&clue, words, length);
    return look_up(&clue);
}

/* Under --silent or --quiet a download says nothing, but its status still does. */
static const struct cause *cause_in_status(const struct mulligan_failure *failure)
{
    static const struct cause network = {"the exit status means a network failure", MULLIGAN_RETRY};
    static const struct {
        const char *program;
        int statuses[12];
    } known[] = {{"curl ", {6, 7, 16, 18, 28, 52, 55, 56, 92}}, {"wget ", {4}}};

    for (size_t i = 0; i < sizeof known / sizeof *known && !*failure->stderr_tail; i++)
        for (const int *status = known[i].statuses; *status; status++)
            if (*status == failure->exit_code && strstr(failure->command, known[i].program))
                return &network;
    return NULL;
}

/* After a kill or a time limit, whatever was printed last is not what ended the command. */
static bool ended_by_itself(const struct mulligan_failure *failure)
{
    int status = failure->exit_code;

    if (failure->kind == MULLIGAN_KIND_SIGNAL)
        return failure->signal == SIGABRT; /* as uncaught exceptions end in C++ */
    return failure->kind == MULLIGAN_KIND_SPAWN ||
           (failure->kind == MULLIGAN_KIND_EXIT && status != EXIT_TIMED_OUT &&
            status != 128 + SIGKILL && status != 128 + SIGTERM && status != 128 + SIGSEGV &&
            status != 128 + SIGINT);
}

static int evaluate(void *state, const struct mulligan_failure *failure,
                    struct mulligan_decision *decision)
{
    static const struct cause lost = {"the job was lost", MULLIGAN_RETRY};
    static const struct cause asked = {"exit status 75 asks for a retry", MULLIGAN_RETRY};
    const struct cause *cause = NULL;

    (void)state;
    if (failure->kind == MULLIGAN_KIND_LOST)
        cause = &lost;
    else if (failure->kind == MULLIGAN_KIND_EXIT && failure->exit_code == EX_TEMPFAIL)
        cause = &asked;
    else if (!ended_by_itself(failure))
        return 0;
    cause = cause ? cause : find_cause(failure);
    cause = cause ? cause : cause_in_name(failure->error_type);
    cause = cause ? cause : cause_in_status(failure);
    if (!cause || cause->action == MULLIGAN_DEFAULT)
        return 0;
    decision->action = cause->action;
    if (cause->action == MULLIGAN_RETRY)
        decision->delay_ms = mulligan_retry_after(failure);
    snprintf(decision->reason, sizeof decision->reason, "%s", cause->name);
    return 0;
}

MULLIGAN_POLICY(.name = "transient", .version = VERSION, .summary = "knows how real programs fail",
                .evaluate = evaluate);
