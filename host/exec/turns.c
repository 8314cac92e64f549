/* Drives exec's waiter over the shared records. Other processes' news is found by looking again. */
#include "exec/turns.h"

#include "attempt/waiting.h"
#include "failure/servers.h"
#include "runner/environment.h"
#include "util/text.h"

#define LOOK_AGAIN_MS 200
/* Those that have tried less ask sooner, and so get the turn. */
#define HANDICAP_MS 5
#define HANDICAPS_MAX 4
#define STAND_IN_MAX 200 /* characters */

void turns_init(struct turns *turns, struct series *series, const char *state_folder,
                const char *subject)
{
    *turns = (struct turns){
        .series = series,
        .stand_in =
            xasprintf("the server of \"%.*s\"", (int)text_prefix(subject, STAND_IN_MAX), subject),
        .turn_at = getenv(TURN_VARIABLE),
    };
    shared_servers_init(&turns->shared, state_folder);
}

void turns_finish(struct turns *turns)
{
    shared_servers_finish(&turns->shared);
    free(turns->stand_in);
}

static void begin_waiting(struct turns *turns)
{
    static const struct variable_source variables = {.value_of = environment_value};
    struct series *series = turns->series;
    int64_t now_ms = clock_wall_ms();
    string_array names = {0};

    if (series->waiter)
        return;
    servers_in_command(&names, series->spec->run, &variables);
    if (!names.count)
        array_push(&names, xstrdup(turns->stand_in));
    waiting_begin(series, &turns->shared.book, &names);
    series->waiter->arrived_ms = now_ms;
    waiting_mind_deadline(series, 0, now_ms);
    string_array_finish(&names);
}

/* A command that meets no trouble does not even look for its servers. */
static bool has_waiter(struct turns *turns)
{
    if (!turns->series->waiter && waiting_is_wanted(turns->series) &&
        shared_servers_any(&turns->shared))
        begin_waiting(turns);
    return turns->series->waiter != NULL;
}

static void give_back_and_tell(struct turns *turns, int64_t now_ms)
{
    shared_servers_give_back(&turns->shared);
    waiting_tell(turns->series, now_ms);
}

void turns_delay(struct turns *turns, int64_t delay_ms)
{
    turns->delay_until_ms = delay_ms ? clock_ms() + delay_ms + 1 : 0; /* the clock rounds down */
    turns->turn_at = NULL;
}

static bool has_inherited_turn(const struct turns *turns, const struct known_server *server,
                               int64_t now_ms)
{
    if (!turns->turn_at || strcmp(turns->turn_at, server->name) != 0)
        return false;
    return server->record.closed_until_ms <= now_ms;
}

/* How long the waiter has yet to wait. If that is 0, it has started. */
static int64_t try_to_start(struct turns *turns, int64_t now_ms)
{
    struct waiter *waiter = turns->series->waiter;
    int64_t delay_ms = turns->delay_until_ms - clock_ms();
    const struct known_server *blocker = waiter_blocker(waiter, now_ms);

    if (delay_ms > 0 && !waiter_sees_comeback(waiter))
        return delay_ms;
    if (blocker && has_inherited_turn(turns, blocker, now_ms))
        return 0;
    if (blocker) {
        int64_t place = waiter_place(waiter, &blocker->record);

        return waiter_turn_ms(waiter, &blocker->record, now_ms) - now_ms +
               MIN(place, HANDICAPS_MAX) * HANDICAP_MS;
    }
    waiter_start(waiter, now_ms);
    array_each (use, &waiter->uses)
        if (use->ticket.is_probe || use->ticket.paced)
            turns->turn_at = use->server->name;
    return 0;
}

int64_t turns_ask(struct turns *turns)
{
    int64_t now_ms, wait_ms;

    if (!has_waiter(turns))
        return turns->delay_until_ms > clock_ms() ? turns->delay_until_ms : 0;
    shared_servers_take(&turns->shared);
    now_ms = clock_wall_ms();
    wait_ms = try_to_start(turns, now_ms);
    give_back_and_tell(turns, now_ms);
    return wait_ms ? clock_ms() + MIN(wait_ms, LOOK_AGAIN_MS) : 0;
}

void turns_note_success(struct turns *turns)
{
    if (!has_waiter(turns))
        return;
    shared_servers_take(&turns->shared);
    waiting_note_success(turns->series, clock_wall_ms());
    give_back_and_tell(turns, clock_wall_ms());
}

void turns_note_failure(struct turns *turns, struct hearing *hearing)
{
    const char *name = waiting_server_of(hearing, turns->stand_in);
    struct known_server *server;

    if (waiting_was_answered(hearing)) {
        turns_note_success(turns);
        return;
    }
    if (!name || !waiting_is_wanted(turns->series))
        return;
    begin_waiting(turns);
    server = server_book_find(&turns->shared.book, name);
    shared_servers_take(&turns->shared);
    waiting_note_failure(turns->series, hearing, server, clock_wall_ms());
    give_back_and_tell(turns, clock_wall_ms());
}
