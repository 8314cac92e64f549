#include "schedule/schedule.h"

#include "schedule/admission.h"
#include "util/clock.h"

#include <mulligan/policy.h>

enum state { WAITING, RUNNING, UNJUDGED, DELAYED, SUCCEEDED, FAILED, BLOCKED, STATES };

struct node {
    uint32_t unmet;           /* needs that have not succeeded */
    uint32_t first_dependent; /* they end where the next node's begin */
    int attempts;
    enum state state;
};

struct schedule {
    const struct plan *plan;
    bool by_rounds;
    struct node *nodes;
    uint32_t *dependents;
    size_t in_state[STATES]; /* joins are not counted */
    struct admission admission;
    heap ended;   /* attempts that the history has yet to take: in plan order, or as they came */
    heap delayed; /* by when they may start again */
    ARRAY(struct step) notices;
    index_array stack;
    int64_t endings;
    uint32_t judging; /* or NOWHERE */
    bool halted;
    /* Under plan scope. */
    int round;
    index_array retryable;
    uint32_t culprit; /* the round's first failure that was not retryable, or NOWHERE */
    int64_t longest_delay_ms;
};

static void set_state(struct schedule *schedule, uint32_t module, enum state state)
{
    if (!schedule->plan->modules.items[module].join) {
        schedule->in_state[schedule->nodes[module].state]--;
        schedule->in_state[state]++;
    }
    schedule->nodes[module].state = state;
}

static struct indexes dependents_of(const struct schedule *schedule, uint32_t module)
{
    const struct node *node = &schedule->nodes[module];

    return (struct indexes){schedule->dependents + node->first_dependent,
                            node[1].first_dependent - node->first_dependent};
}

static struct step step_for(const struct schedule *schedule, enum step_kind kind, uint32_t module)
{
    int attempt = schedule->nodes[module].attempts;

    return (struct step){kind, module, NOWHERE, attempt,
                         schedule->by_rounds ? schedule->round : attempt};
}

static void make_ready(struct schedule *schedule, uint32_t module)
{
    set_state(schedule, module, WAITING);
    if (schedule->plan->modules.items[module].join)
        array_push(&schedule->stack, module);
    else
        admission_offer(&schedule->admission, module);
}

/* Each module on the stack has succeeded. */
static void pass_on_success(struct schedule *schedule)
{
    while (schedule->stack.count) {
        uint32_t module = schedule->stack.items[--schedule->stack.count];
        struct indexes dependents = dependents_of(schedule, module);

        set_state(schedule, module, SUCCEEDED);
        array_each (dependent, &dependents)
            if (--schedule->nodes[*dependent].unmet == 0)
                make_ready(schedule, *dependent);
    }
}

/* A module stays blocked until it is ready, so this reaches each one once in a run. */
static void block_dependents(struct schedule *schedule, uint32_t failed)
{
    int round = step_for(schedule, STEP_BLOCK, failed).round;

    array_push(&schedule->stack, failed);
    while (schedule->stack.count) {
        struct indexes dependents =
            dependents_of(schedule, schedule->stack.items[--schedule->stack.count]);

        array_each (dependent, &dependents) {
            if (schedule->nodes[*dependent].state == BLOCKED)
                continue;
            set_state(schedule, *dependent, BLOCKED);
            array_push(&schedule->stack, *dependent);
            if (!schedule->plan->modules.items[*dependent].join)
                array_push(&schedule->notices,
                           (struct step){STEP_BLOCK, *dependent, failed, 0, round});
        }
    }
}

static void invert_edges(struct schedule *schedule)
{
    const struct plan *plan = schedule->plan;
    uint32_t edges = 0;

    array_each (module, &plan->modules)
        array_each (need, &module->needs)
            schedule->nodes[*need].first_dependent++;
    for (size_t i = 0; i <= plan->modules.count; i++)
        schedule->nodes[i].first_dependent = edges += schedule->nodes[i].first_dependent;
    schedule->dependents = xcalloc(edges, sizeof *schedule->dependents);
    array_each (module, &plan->modules)
        array_each (need, &module->needs)
            schedule->dependents[--schedule->nodes[*need].first_dependent] =
                module - plan->modules.items;
}

struct schedule *schedule_create(const struct plan *plan, struct capacity capacity)
{
    struct schedule *schedule = xcalloc(1, sizeof *schedule);

    *schedule = (struct schedule){.plan = plan,
                                  .by_rounds = plan->file.retry_scope == SCOPE_PLAN,
                                  .nodes = xcalloc(plan->modules.count + 1, sizeof(struct node)),
                                  .judging = NOWHERE,
                                  .round = 1,
                                  .culprit = NOWHERE};
    admission_init(&schedule->admission, plan, capacity);
    invert_edges(schedule);
    array_each (module, &plan->modules) {
        uint32_t i = module - plan->modules.items;

        schedule->in_state[WAITING] += !module->join;
        schedule->nodes[i].unmet = module->needs.count;
        if (!schedule->nodes[i].unmet)
            make_ready(schedule, i);
    }
    pass_on_success(schedule);
    return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
    if (!schedule)
        return;
    admission_finish(&schedule->admission);
    free(schedule->nodes);
    free(schedule->dependents);
    free(schedule->ended.items);
    free(schedule->delayed.items);
    free(schedule->notices.items);
    free(schedule->stack.items);
    free(schedule->retryable.items);
    free(schedule);
}

void schedule_ended(struct schedule *schedule, uint32_t module, enum result result)
{
    admission_release(&schedule->admission, module);
    if (result == RESULT_SUCCESS || result == RESULT_FAILED)
        heap_push(&schedule->ended, schedule->by_rounds ? 0 : schedule->endings++, module);
    if (result == RESULT_SUCCESS || result == RESULT_REUSED) {
        array_push(&schedule->stack, module);
        pass_on_success(schedule);
        return;
    }
    set_state(schedule, module, result == RESULT_FAILED ? UNJUDGED : FAILED);
    if (result == RESULT_HELD || (result == RESULT_FAILED && schedule->by_rounds))
        block_dependents(schedule, module);
}

void schedule_judged(struct schedule *schedule, int64_t delay_ms, int64_t now_ms)
{
    uint32_t module = schedule->judging;

    schedule->judging = NOWHERE;
    set_state(schedule, module, delay_ms == MULLIGAN_UNSET ? FAILED : DELAYED);
    if (delay_ms == MULLIGAN_UNSET && schedule->by_rounds) {
        schedule->culprit = MIN(schedule->culprit, module);
    } else if (delay_ms == MULLIGAN_UNSET) {
        block_dependents(schedule, module);
    } else if (schedule->by_rounds) {
        array_push(&schedule->retryable, module);
        schedule->longest_delay_ms = MAX(schedule->longest_delay_ms, delay_ms);
    } else {
        heap_push(&schedule->delayed, now_ms + delay_ms + !!delay_ms, module);
    }
}

/* Every failure of the round has its verdict: all are retried, or none. */
static void close_round(struct schedule *schedule, int64_t now_ms)
{
    int64_t delay_ms = schedule->longest_delay_ms;

    array_each (module, &schedule->retryable) {
        struct step notice = step_for(schedule, STEP_WITHHOLD, *module);

        if (schedule->culprit == NOWHERE) {
            heap_push(&schedule->delayed, now_ms + delay_ms + !!delay_ms, *module);
        } else {
            notice.culprit = schedule->culprit;
            array_push(&schedule->notices, notice);
            set_state(schedule, *module, FAILED);
        }
    }
    schedule->round++;
    schedule->retryable.count = 0;
    schedule->longest_delay_ms = 0;
}

struct step schedule_next(struct schedule *schedule, int64_t now_ms)
{
    struct step wait = {.kind = STEP_WAIT, .until_ms = NEVER};
    bool idle = !schedule->in_state[RUNNING];
    uint32_t module;

    if (!schedule->halted && schedule->retryable.count && !schedule->in_state[UNJUDGED] &&
        !schedule->ended.count)
        close_round(schedule, now_ms);
    if (schedule->notices.count)
        return schedule->notices.items[--schedule->notices.count];
    if (schedule->halted)
        return idle ? (struct step){.kind = STEP_DONE} : wait;

    while (schedule->delayed.count && schedule->delayed.items[0].key <= now_ms)
        make_ready(schedule, heap_pop(&schedule->delayed));
    module = admission_take(&schedule->admission);
    if (module != NOWHERE) {
        set_state(schedule, module, RUNNING);
        schedule->nodes[module].attempts++;
        return step_for(schedule, STEP_START, module);
    }
    if (schedule->judging != NOWHERE)
        return wait;
    if (schedule->ended.count && (idle || !schedule->by_rounds)) {
        module = heap_pop(&schedule->ended);
        if (schedule->nodes[module].state == SUCCEEDED)
            return step_for(schedule, STEP_REMEMBER, module);
        schedule->judging = module;
        return step_for(schedule, STEP_JUDGE, module);
    }
    if (schedule->delayed.count)
        wait.until_ms = schedule->delayed.items[0].key;
    return idle && !schedule->delayed.count ? (struct step){.kind = STEP_DONE} : wait;
}

void schedule_set_memory(struct schedule *schedule, uint32_t module, int64_t memory_mb)
{
    schedule->admission.memory_mb[module] = memory_mb;
}

void schedule_halt(struct schedule *schedule)
{
    schedule->halted = true;
}

struct tally schedule_tally(const struct schedule *schedule)
{
    const size_t *in = schedule->in_state;
    struct tally tally = {
        0, in[SUCCEEDED], in[RUNNING], in[DELAYED], in[FAILED] + in[UNJUDGED], in[BLOCKED]};

    for (int state = 0; state < STATES; state++)
        tally.total += in[state];
    return tally;
}
