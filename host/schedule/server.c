/* Tells an outage from a few failures, and spaces the probes into it. */
#include "schedule/server.h"

#include "util/array.h"

#define WITNESSES 4
#define PROBE_GAP_SHARE 8
#define PROBE_GAP_MIN_MS 1000
#define PROBE_GAP_MAX_MS 30000
#define OUTLIVES 3 /* times the longest failure */
#define REQUEST_MS 1000
#define LATEST_WEIGHT 0.1 /* of an answer, in down_share */
#define THROTTLING_SHARE 0.45
#define NO_THROTTLING_MS 5000 /* only failures for this long are an outage */
#define STALE_MS 60000

enum mulligan_condition server_condition(const struct server *server)
{
    if (server->trouble.is_down)
        return MULLIGAN_SERVER_DOWN;
    return server->pace.rate > 0 ? MULLIGAN_SERVER_BUSY : MULLIGAN_SERVER_UNKNOWN;
}

static bool is_probed(const struct trouble *trouble)
{
    return trouble->is_down || trouble->is_refusing;
}

/* When a probe has run for so long that it seems to have got through. */
static int64_t outlived_ms(const struct trouble *trouble)
{
    return trouble->unanswered_ms + OUTLIVES * trouble->longest_failure_ms;
}

static int64_t next_probe_ms(const struct trouble *trouble)
{
    int64_t length_ms = trouble->probe_ms - trouble->began_ms;
    /* A busy server may be asked again within the second. */
    int64_t least_ms = trouble->is_down ? PROBE_GAP_MIN_MS : MIN(length_ms, PROBE_GAP_MIN_MS);
    int64_t gap_ms = MIN(MAX(length_ms / PROBE_GAP_SHARE, least_ms), PROBE_GAP_MAX_MS);

    if (trouble->unanswered_ms)
        gap_ms = MIN(gap_ms, MAX(outlived_ms(trouble) - trouble->probe_ms,
                                 trouble->is_down ? PROBE_GAP_MIN_MS : 0));
    return trouble->probe_ms + gap_ms;
}

int64_t server_next_turn_ms(const struct server *server)
{
    int64_t paced_ms = server->pace.rate > 0 ? (int64_t)server->pace.next_ms : 0;

    if (server->trouble.is_down)
        return next_probe_ms(&server->trouble);
    return server->trouble.is_refusing ? MAX(paced_ms, next_probe_ms(&server->trouble)) : paced_ms;
}

int64_t server_opens_ms(const struct server *server)
{
    return MAX(server_next_turn_ms(server), server->closed_until_ms);
}

static bool is_stale(const struct server *server, int64_t now_ms)
{
    return now_ms > MAX(server->trouble.news_ms, server_opens_ms(server)) + STALE_MS;
}

bool server_is_failing(const struct server *server, int64_t now_ms)
{
    return is_probed(&server->trouble) && !is_stale(server, now_ms);
}

int64_t server_failed_at_ms(int64_t started_ms, int64_t now_ms)
{
    return MAX(started_ms, now_ms - REQUEST_MS);
}

static void send_probe(struct trouble *trouble, int64_t now_ms)
{
    bool seems_through = trouble->unanswered_ms && now_ms >= outlived_ms(trouble);

    /* A command may run for long after its request, and the server refuses at once. */
    if (seems_through && trouble->is_refusing) {
        *trouble = (struct trouble){0};
        return;
    }
    if (seems_through)
        trouble->patience_from_ms = now_ms;
    trouble->probe_ms = trouble->news_ms = now_ms;
    if (!trouble->unanswered_ms)
        trouble->unanswered_ms = now_ms;
}

struct ticket server_start(struct server *server, int64_t now_ms)
{
    struct ticket ticket = {0};

    if (is_stale(server, now_ms))
        server->trouble = (struct trouble){0};
    if (!server->trouble.is_down)
        ticket.paced = pace_start(&server->pace, now_ms);
    ticket.is_probe = is_probed(&server->trouble);
    if (ticket.is_probe)
        send_probe(&server->trouble, now_ms);
    if (ticket.paced && server->pace.rate == 0) {
        server->throttles_as_down = false;
        server->down_share = 0;
    }
    return ticket;
}

static bool is_sure_outage(const struct server *server)
{
    return server->surely_down_ms >= server->trouble.began_ms;
}

static void end_trouble(struct server *server, int64_t now_ms)
{
    if (server->trouble.is_down) {
        server->back_ms = now_ms;
        if (is_sure_outage(server)) {
            server->surely_down_ms = now_ms;
            server->down_share = 0;
        }
    }
    server->trouble = (struct trouble){0};
}

void server_served(struct server *server, int64_t started_ms, int64_t now_ms)
{
    server->served_ms = MAX(server->served_ms, started_ms);
    server->down_share *= 1 - LATEST_WEIGHT;
    if (started_ms > server->closed_at_ms)
        server->closed_until_ms = 0;
    if (server->trouble.began_ms && started_ms >= server->trouble.first_failed_ms)
        end_trouble(server, now_ms);
}

static void note_failure(struct trouble *trouble, const struct server_failure *failure)
{
    int64_t now_ms = failure->now_ms;

    if (!trouble->began_ms) {
        trouble->began_ms = trouble->patience_from_ms = trouble->probe_ms = now_ms;
        trouble->first_failed_ms = server_failed_at_ms(failure->started_ms, now_ms);
    }
    trouble->news_ms = now_ms;
    trouble->longest_failure_ms = MAX(trouble->longest_failure_ms, now_ms - failure->started_ms);
    trouble->unanswered_ms = 0;
}

static void close_as_asked(struct server *server, const struct server_failure *failure)
{
    /* One more millisecond, because the clock rounds down. */
    int64_t until_ms = failure->now_ms + failure->asked_ms + 1;

    if (!failure->asked_ms || until_ms <= server->closed_until_ms)
        return;
    server->closed_at_ms = failure->now_ms;
    server->closed_until_ms = until_ms;
}

static bool has_refused_too_long(const struct server *server, int64_t now_ms)
{
    double turns_ms = WITNESSES * 1000 / server->pace.rate;

    return now_ms > server->trouble.began_ms + MAX(NO_THROTTLING_MS, (int64_t)turns_ms);
}

/* What looked like throttling was the start of an outage. */
static void take_for_outage(struct server *server, int64_t now_ms)
{
    server->throttles_as_down = false;
    server->down_share = 0;
    server->pace.rate = 0;
    server->surely_down_ms = now_ms;
    server->trouble.is_refusing = false;
    server->trouble.is_down = true;
    server->trouble.witnesses = WITNESSES;
}

enum refusal_news server_was_busy(struct server *server, const struct server_failure *failure)
{
    struct trouble *trouble = &server->trouble;
    enum refusal_news news = pace_refused(&server->pace, &(struct refusal){
                                                             .ticket = failure->ticket.paced,
                                                             .started_ms = failure->started_ms,
                                                             .now_ms = failure->now_ms,
                                                             .asked_ms = failure->asked_ms,
                                                         });

    if (trouble->is_down && failure->started_ms >= trouble->first_failed_ms)
        end_trouble(server, failure->now_ms);
    if (news == REFUSAL_IS_CHANCE)
        return news;
    close_as_asked(server, failure);
    if (trouble->is_down || news == REFUSAL_IS_NO_NEWS)
        return news;
    if (news == REFUSAL_BEGINS_RUN)
        *trouble = (struct trouble){0};
    note_failure(trouble, failure);
    trouble->is_refusing = true;
    trouble->began_ms = trouble->patience_from_ms =
        MAX(server->pace.refused_from_ms, server->served_ms);
    trouble->first_failed_ms = failure->now_ms;
    if (server->throttles_as_down && has_refused_too_long(server, failure->now_ms))
        take_for_outage(server, failure->now_ms);
    return news;
}

/* An attempt that ran far longer than any failure got through at first. Its failure is a new one.
 */
static bool has_outlived_trouble(const struct trouble *trouble,
                                 const struct server_failure *failure)
{
    if (!trouble->began_ms || failure->started_ms < trouble->news_ms)
        return false;
    return failure->now_ms - failure->started_ms >
           OUTLIVES * trouble->longest_failure_ms + REQUEST_MS;
}

/* Outages, and a few commands that always fail, are no sign of throttling. */
static void note_down_share(struct server *server, const struct server_failure *failure)
{
    if (failure->ticket.is_probe || failure->started_ms <= server->surely_down_ms)
        return;
    if (!failure->seems_own || server->trouble.witnesses >= WITNESSES)
        server->down_share += (1 - server->down_share) * LATEST_WEIGHT;
}

void server_was_down(struct server *server, const struct server_failure *failure)
{
    struct trouble *trouble = &server->trouble;
    bool is_again, is_evidence;

    note_down_share(server, failure);
    if (!trouble->is_down && server->down_share > THROTTLING_SHARE && server->served_ms) {
        server->throttles_as_down = true;
        server_was_busy(server, failure);
        return;
    }
    /* What was under way in the last outage may take long to fail. */
    if (failure->started_ms < server->back_ms && !trouble->is_down)
        return;
    if (trouble->is_refusing)
        *trouble = (struct trouble){0};
    if (has_outlived_trouble(trouble, failure)) {
        trouble->began_ms = 0;
        server->got_through_ms = failure->now_ms;
    }
    is_again = trouble->began_ms && failure->last_failed_ms >= trouble->began_ms;
    note_failure(trouble, failure);
    trouble->witnesses += !is_again;
    is_evidence = is_again && !failure->seems_own;
    if (!trouble->is_down && (is_evidence || trouble->witnesses >= WITNESSES)) {
        trouble->is_down = true;
        trouble->probe_ms = MAX(failure->started_ms, trouble->began_ms);
    }
    if (trouble->witnesses > 1 && (is_evidence || failure->ticket.is_probe))
        server->surely_down_ms = failure->now_ms;
    if (trouble->is_down)
        close_as_asked(server, failure);
}
