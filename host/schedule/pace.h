/*
 * How often a busy server may be asked, as learned from its refusals.
 *
 * At a refusal the server's allowance is spent. So what it has accepted between two refusals is its
 * rate, whatever the burst that it allows. Starts then keep just below that rate. They speed up,
 * slowly at first, until the next refusal measures it again.
 */
#ifndef SCHEDULE_PACE_H
#define SCHEDULE_PACE_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is no pace. It holds no pointers, so processes can share it through a file. */
struct pace {
    double rate;      /* starts a second, as last measured; 0 if starts are not paced */
    bool is_measured; /* until then the rate doubles four times a second */
    double steps;     /* of growth, since the last refusal */
    double headroom;  /* how far above the rate the limit may be, as a share of it */
    double next_ms;
    int64_t starts;
    int64_t first_ticket; /* the first start after the last cut; earlier ones say nothing new */

    /* The last run of refusals with nothing accepted between them. */
    int64_t refused_from_ms, refused_until_ms;
    bool follows_long_run;

    /*
     * Some servers refuse a share of requests at any rate, so that each measurement is lower than
     * the last. Once the rate has slid far, a new search tries putting up with some refusals.
     */
    double highest_rate;
    double tolerated_share, tolerated_left;
    int64_t tolerated; /* since the last cut */
};

/* One attempt that the server has refused. */
struct refusal {
    int64_t ticket; /* from pace_start(), or 0 */
    int64_t started_ms, now_ms;
    int64_t asked_ms; /* the wait that it asks for, or 0 */
};

enum refusal_news {
    REFUSAL_IS_NO_NEWS,  /* it was under way at the last cut */
    REFUSAL_IS_CHANCE,   /* going slower would not have helped */
    REFUSAL_BEGINS_RUN,  /* others were accepted since the last one */
    REFUSAL_EXTENDS_RUN, /* none was */
};

/* Returns the start's ticket, or 0 if starts are not paced. */
int64_t pace_start(struct pace *pace, int64_t now_ms);
enum refusal_news pace_refused(struct pace *pace, const struct refusal *refusal);

#endif
