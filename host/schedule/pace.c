/* Measures a server's rate from refusal to refusal, and spaces starts by it. */
#include "schedule/pace.h"

#include "util/array.h"

#define FIRST_RATE 4.0
#define LEAST_RATE (1.0 / 120)
#define FREE_RATE 2000.0 /* a search that gets here has found no limit */
#define FREE_GROWTH 8.0  /* nor has growth that gets here */
#define MARGIN 0.97
#define LEAST_CUT 0.9
#define STARTS_PER_STEP 4 /* a step of growth takes this many starts, and a second */
#define LATENESS_MS 10    /* that the next start may make up for */
#define IDLE_MS 1000
#define LONG_RUN_MS 2500
#define FAR_BELOW 0.8
#define TOLERATED_STEP 0.2
#define TOLERATED_SHARE_MAX 0.6
#define TOLERATED_IN_A_ROW 4

static double growth(const struct pace *pace)
{
    double steps = pace->steps;

    return 1 + (0.01 + 0.3 * pace->headroom) * steps + 0.002 * steps * steps * steps;
}

static double rate_now(const struct pace *pace)
{
    return pace->rate * growth(pace);
}

/* Time in which nobody wanted to start says nothing about the server's rate. */
static void leave_out_idle_time(struct pace *pace, int64_t now_ms)
{
    int64_t idle_ms = now_ms - (int64_t)pace->next_ms - IDLE_MS;

    if (idle_ms <= 0 || pace->starts < pace->first_ticket)
        return;
    pace->refused_from_ms += idle_ms;
    pace->refused_until_ms += idle_ms;
}

int64_t pace_start(struct pace *pace, int64_t now_ms)
{
    pace->tolerated_left = MIN(pace->tolerated_left + pace->tolerated_share, TOLERATED_IN_A_ROW);
    if (pace->rate == 0)
        return 0;
    leave_out_idle_time(pace, now_ms);
    pace->next_ms = MIN(MAX(pace->next_ms, (double)now_ms - LATENESS_MS), (double)now_ms);
    pace->next_ms += 1000 / rate_now(pace);
    if (pace->is_measured)
        pace->steps += MIN(1 / rate_now(pace), 1.0 / STARTS_PER_STEP);
    else
        pace->rate += FIRST_RATE;
    if (pace->rate > FREE_RATE || growth(pace) > FREE_GROWTH)
        pace->rate = 0;
    return ++pace->starts;
}

static void search(struct pace *pace)
{
    pace->rate = FIRST_RATE;
    pace->is_measured = false;
    pace->steps = 0;
}

static int64_t accepted_before(const struct pace *pace, const struct refusal *refusal)
{
    return refusal->ticket - pace->first_ticket - pace->tolerated;
}

/* One long block says nothing about the rate. Two in a row are a quota. */
static void measure(struct pace *pace, const struct refusal *refusal)
{
    bool was_long_run = pace->refused_until_ms - pace->refused_from_ms > LONG_RUN_MS;
    bool is_block = was_long_run && !pace->follows_long_run;
    int64_t from_ms = is_block ? pace->refused_until_ms : pace->refused_from_ms;
    double accepted = (double)accepted_before(pace, refusal) + 0.5; /* and some of the next */
    double rate = accepted * 1000 / (double)MAX(refusal->started_ms - from_ms, 1);
    /* The limit lies between the mean rate and the one at which it was met. */
    double headroom = MIN(MAX(rate_now(pace) * LEAST_CUT / rate - 1, 0), 1);

    pace->rate = MIN(rate * MARGIN, rate_now(pace) * LEAST_CUT);
    pace->rate = MAX(pace->rate, LEAST_RATE);
    pace->headroom = headroom;
    pace->is_measured = true;
    pace->steps = 0;
    pace->follows_long_run = was_long_run;
}

static void tolerate(struct pace *pace, double share)
{
    pace->tolerated_share = MIN(share, TOLERATED_SHARE_MAX);
    pace->tolerated_left = share > 0 ? TOLERATED_IN_A_ROW : 0;
}

static void cut(struct pace *pace, const struct refusal *refusal)
{
    bool ends_search = !pace->is_measured;

    measure(pace, refusal);
    if (ends_search && pace->rate < 2 * pace->highest_rate)
        tolerate(pace, 0); /* it has not helped */
    /* What a search measures is rough, and sets no standard. */
    pace->highest_rate = ends_search ? 0 : MAX(pace->highest_rate, pace->rate);
    /* Chance does not refuse everything for long. */
    if (!pace->follows_long_run && pace->rate < pace->highest_rate * FAR_BELOW) {
        tolerate(pace, pace->tolerated_share + TOLERATED_STEP);
        search(pace);
    }
}

enum refusal_news pace_refused(struct pace *pace, const struct refusal *refusal)
{
    bool extends_run = pace->rate > 0 && accepted_before(pace, refusal) <= 0;

    if (pace->rate > 0 && refusal->ticket < pace->first_ticket)
        return REFUSAL_IS_NO_NEWS;
    if (pace->tolerated_left >= 1) {
        pace->tolerated_left--;
        pace->tolerated++;
        return REFUSAL_IS_CHANCE;
    }
    if (pace->rate == 0 || (extends_run && !pace->is_measured))
        search(pace);
    else if (!extends_run)
        cut(pace, refusal);
    if (!extends_run)
        pace->refused_from_ms = refusal->now_ms;
    else if (pace->tolerated >= TOLERATED_IN_A_ROW ||
             refusal->now_ms > pace->refused_from_ms + LONG_RUN_MS)
        tolerate(pace, 0);
    pace->first_ticket = pace->starts + 1;
    pace->tolerated = 0;
    pace->refused_until_ms = refusal->now_ms + refusal->asked_ms;
    pace->next_ms = (double)refusal->now_ms + 1000 / rate_now(pace);
    return extends_run ? REFUSAL_EXTENDS_RUN : REFUSAL_BEGINS_RUN;
}
