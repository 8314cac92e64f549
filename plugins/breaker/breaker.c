/* Stops retry storms. */
#include <mulligan/options.h>

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

/* With a module, that an error has hit it; without one, how many modules the error has hit. */
struct hit {
    uint64_t error, module;
    int64_t count;
};

/* All but the options follows from the history, which is read once, as it grows. */
struct breaker {
    int64_t modules, budget;
    uint64_t read;
    int64_t retries;
    void *hits;       /* a tsearch(3) tree, of the failures since the last success */
    void *waited_out; /* another, of the errors that the host waits out */
};

static uint64_t hash_bytes(uint64_t hash, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3;
    return hash;
}

static uint64_t hash_module(const char *module)
{
    return hash_bytes(0xcbf29ce484222325, module, strlen(module)) | 1;
}

static uint64_t hash_error(int kind, int exit_code, const char *signature)
{
    return hash_bytes((uint64_t)kind << 32 | (uint32_t)exit_code, signature, strlen(signature));
}

static int compare_hits(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct hit, count));
}

static int64_t count_of(void *const *tree, uint64_t error, uint64_t module)
{
    struct hit **found = tfind(&(struct hit){.error = error, .module = module}, tree, compare_hits);

    return found ? (*found)->count : 0;
}

/* Returns the new count, or 0 for want of memory. */
static int64_t count_up(void **tree, uint64_t error, uint64_t module)
{
    struct hit *hit = malloc(sizeof *hit), **kept;

    if (!hit)
        return 0;
    *hit = (struct hit){.error = error, .module = module};
    kept = tsearch(hit, tree, compare_hits);
    if (!kept || *kept != hit)
        free(hit);
    return kept ? ++(*kept)->count : 0;
}

static void catch_up(struct breaker *breaker, const struct mulligan_history *history)
{
    for (; breaker->read < history->count; breaker->read++) {
        const struct mulligan_attempt *attempt = history->at(history, breaker->read);
        uint64_t error = hash_error(attempt->kind, attempt->exit_code, attempt->signature);

        if (attempt->waited_out) {
            count_up(&breaker->waited_out, error, 0);
            continue;
        }
        breaker->retries += attempt->retried;
        if (attempt->kind == MULLIGAN_KIND_NONE) {
            tdestroy(breaker->hits, free);
            breaker->hits = NULL;
        } else if (count_up(&breaker->hits, error, hash_module(attempt->module)) == 1) {
            count_up(&breaker->hits, error, 0);
        }
    }
}

static int open_breaker(const struct mulligan_setup *setup, void **state)
{
    struct breaker breaker = {.modules = 5, .budget = MULLIGAN_UNSET};

    for (uint32_t i = 0; i < setup->option_count; i++) {
        bool is_budget = mulligan_same_word(setup->key(setup, i), "budget");
        int64_t *count = is_budget ? &breaker.budget : &breaker.modules;

        if (mulligan_parse_count(setup->value(setup, i), count) != 0)
            return mulligan_reject_value(setup, i, "a whole number");
    }
    *state = malloc(sizeof breaker);
    if (!*state)
        return setup->reject(setup, MULLIGAN_UNSET, "out of memory");
    memcpy(*state, &breaker, sizeof breaker);
    return 0;
}

static int evaluate(void *state, const struct mulligan_failure *failure,
                    struct mulligan_decision *decision)
{
    struct breaker *breaker = state;
    uint64_t error = hash_error(failure->kind, failure->exit_code, failure->signature);
    int64_t modules;

    catch_up(breaker, failure->history);
    if (count_of(&breaker->waited_out, error, 0))
        return 0;
    modules = count_of(&breaker->hits, error, 0) +
              !count_of(&breaker->hits, error, hash_module(failure->module));
    if (breaker->modules && modules >= breaker->modules)
        snprintf(decision->reason, sizeof decision->reason,
                 "the same error has hit %" PRId64 " modules with no success since", modules);
    else if (breaker->budget != MULLIGAN_UNSET && breaker->retries >= breaker->budget)
        snprintf(decision->reason, sizeof decision->reason,
                 "the run's budget of %" PRId64 " retries is spent", breaker->budget);
    else
        return 0;
    decision->action = MULLIGAN_FAIL;
    return 0;
}

static void close_breaker(void *state)
{
    struct breaker *breaker = state;

    tdestroy(breaker->hits, free);
    tdestroy(breaker->waited_out, free);
    free(state);
}

MULLIGAN_POLICY(.name = "breaker", .version = VERSION, .summary = "stops retry storms",
                .options = "modules  stop once the same error has hit this many, with no success "
                           "since (5; 0 is never)\n"
                           "budget   stop once the run has had this many retries (no limit)\n",
                .open = open_breaker, .evaluate = evaluate, .close = close_breaker);
