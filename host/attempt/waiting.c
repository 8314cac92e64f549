/* Joins the pure waiter to attempts, verdicts and the journal. */
#include "attempt/waiting.h"

#include "events/journal.h"
#include "schedule/retry.h"
#include "types/failure.h"
#include "util/hash.h"

#include <mulligan/clues.h>

bool waiting_is_wanted(const struct series *series)
{
    return retry_patience(series->spec, &series->chain->retry) > 0;
}

void waiting_begin(struct series *series, struct server_book *book, const string_array *names)
{
    const struct retry_settings *chain = &series->chain->retry;

    series->waiter = xcalloc(1, sizeof *series->waiter);
    *series->waiter = (struct waiter){.patience_ms = retry_patience(series->spec, chain),
                                      .max_delay_ms = chain->max_delay_ms,
                                      .latest_ms = NEVER};
    array_each (name, names)
        waiter_use(series->waiter, server_book_find(book, *name));
}

void waiting_mind_deadline(struct series *series, int64_t duration_ms, int64_t now_ms)
{
    int64_t left_ms = series_time_left_ms(series);

    if (left_ms != NEVER)
        series->waiter->latest_ms = now_ms + left_ms - retry_last_attempt_ms(duration_ms);
}

const char *waiting_server_of(const struct hearing *hearing, const char *stand_in)
{
    const struct decision *decision = &hearing->question.verdict.decision;

    if (*decision->server)
        return decision->server;
    if (*hearing->failure->server)
        return hearing->failure->server;
    return decision->condition || hearing->failure->http_status ? stand_in : NULL;
}

static int64_t started_ms(const struct series *series, int64_t now_ms)
{
    return now_ms - (clock_ms() - series->last_started_ms);
}

bool waiting_was_answered(const struct hearing *hearing)
{
    const struct mulligan_failure *failure = hearing->failure;
    struct mulligan_clues clues;

    if (hearing->question.verdict.decision.outcome == OUTCOME_RETRY)
        return false;
    if (failure->kind != MULLIGAN_KIND_EXIT || failure->turned_away)
        return false;
    if (failure->http_status == HTTP_REQUEST_TIMEOUT || failure->http_status >= HTTP_SERVER_ERROR)
        return false;
    mulligan_find_clues(failure, &clues);
    return !clues.count || clues.all[0].hint != MULLIGAN_RETRY;
}

void waiting_note_failure(struct series *series, struct hearing *hearing,
                          struct known_server *server, int64_t now_ms)
{
    const struct mulligan_failure *failure = hearing->failure;

    waiting_mind_deadline(series, failure->duration_ms, now_ms);
    hearing->wait = waiter_fail(series->waiter,
                                &(struct waiter_failure){
                                    .server = server,
                                    .condition = hearing->question.verdict.decision.condition,
                                    .error = hash_text(failure->http_status, failure->signature),
                                    .started_ms = started_ms(series, now_ms),
                                    .now_ms = now_ms,
                                    .asked_ms = failure->retry_after_ms,
                                });
}

void waiting_note_success(struct series *series, int64_t now_ms)
{
    waiter_succeed(series->waiter, started_ms(series, now_ms), now_ms);
}

/* A probe may have run for long after its answer. */
static void tell_end(struct known_server *server, int64_t now_ms)
{
    int64_t since_served_ms = now_ms - server->record.served_ms;
    int64_t ended_ms = clock_wall_ms();

    if (server->told == MULLIGAN_SERVER_DOWN && ended_ms - since_served_ms > server->told_ms)
        ended_ms -= since_served_ms;
    journal_end_outage(&(struct outage_record){.server = server->name,
                                               .condition = server->told,
                                               .began_ms = server->told_ms,
                                               .ended_ms = ended_ms});
}

/* An outage began with its first failure, some time before that was clear. */
static void tell_beginning(const struct series *series, struct known_server *server, int64_t now_ms)
{
    const struct trouble *trouble = &server->record.trouble;
    int64_t age_ms = trouble->is_down ? now_ms - trouble->began_ms : 0;

    server->told_ms = clock_wall_ms() - age_ms;
    journal_begin_outage(&(struct outage_record){.server = server->name,
                                                 .condition = server->told,
                                                 .began_ms = server->told_ms,
                                                 .ended_ms = MULLIGAN_UNSET},
                         series->waiter->patience_ms);
}

bool waiting_tell(const struct series *series, int64_t now_ms)
{
    bool is_back = false;

    array_each (use, &series->waiter->uses) {
        struct known_server *server = use->server;
        enum mulligan_condition condition = server_condition(&server->record);

        if (condition == server->told)
            continue;
        is_back |= server->told == MULLIGAN_SERVER_DOWN;
        if (server->told)
            tell_end(server, now_ms);
        server->told = condition;
        if (condition)
            tell_beginning(series, server, now_ms);
    }
    return is_back;
}
