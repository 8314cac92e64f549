/*
 * What is known of one server, and when the next command may go to it. This makes no system calls.
 * All times are on one clock of the caller's, and above 0.
 */
#ifndef SCHEDULE_SERVER_H
#define SCHEDULE_SERVER_H

#include "schedule/pace.h"

#include <mulligan/policy.h>

/* A stretch in which the server has only failed or refused. All zeros if there is none. */
struct trouble {
    int64_t began_ms;
    int64_t first_failed_ms;  /* an answer to a request from before this does not end it */
    int64_t patience_from_ms; /* began_ms, unless a probe seemed to get through */
    int64_t news_ms;          /* of its last failure or probe */
    int64_t longest_failure_ms;
    int witnesses; /* the commands that have found the server down */
    bool is_down, is_refusing;
    int64_t probe_ms;      /* when the last one started; or when probing began */
    int64_t unanswered_ms; /* when the first probe since the last failure started, or 0 */
};

/* All zeros is one of which nothing is known. It holds no pointers. */
struct server {
    struct trouble trouble;
    struct pace pace;
    int64_t closed_until_ms; /* as it has asked */
    int64_t closed_at_ms;
    int64_t got_through_ms; /* when an attempt last failed that had long outlived the trouble */
    int64_t served_ms;      /* the latest start of an attempt that it has served */
    int64_t surely_down_ms; /* the latest time at which it was surely down for everyone */
    int64_t back_ms;        /* when it last came back */
    double down_share;      /* of its latest answers, outside sure outages */
    bool throttles_as_down; /* it says "down" when it is asked too often, as nginx does */
};

/* What a start has been given, to hand in with its failure. All zeros if it has been given none. */
struct ticket {
    int64_t paced;
    bool is_probe;
};

struct server_failure {
    struct ticket ticket;
    int64_t started_ms, now_ms;
    int64_t asked_ms;       /* the wait that it asks for, or 0 */
    int64_t last_failed_ms; /* when the same command failed on it before, or 0 */
    bool seems_own;         /* then it makes an outage only together with others */
};

/* MULLIGAN_SERVER_UNKNOWN if commands go to it freely. */
enum mulligan_condition server_condition(const struct server *server);
/* When the next probe or paced start is due. This leaves closed_until_ms to the caller. */
int64_t server_next_turn_ms(const struct server *server);
/* The same, but no sooner than the server has asked. */
int64_t server_opens_ms(const struct server *server);
/* Whether it has served nobody for a while, so that patience runs. */
bool server_is_failing(const struct server *server, int64_t now_ms);
/* When a failure was, as near as that can be told from its attempt's start and end. */
int64_t server_failed_at_ms(int64_t started_ms, int64_t now_ms);

/* Not for a last attempt that goes out of its turn. */
struct ticket server_start(struct server *server, int64_t now_ms);
void server_served(struct server *server, int64_t started_ms, int64_t now_ms);
void server_was_down(struct server *server, const struct server_failure *failure);
enum refusal_news server_was_busy(struct server *server, const struct server_failure *failure);

#endif
