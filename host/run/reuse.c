#include "run/reuse.h"

#include "run/script.h"
#include "util/clock.h"
#include "util/hash.h"

#include <inttypes.h>

#define TICK_MS 10 /* the longest by which Linux rounds a file's times */

void reuse_init(struct reuse *reuse, const struct plan *plan, struct ledger *ledger,
                const char *state)
{
    *reuse =
        (struct reuse){plan, ledger, .stamps = xcalloc(plan->modules.count, sizeof *reuse->stamps)};
    /* Sums, here and below, because the order of lines in a plan is no part of a key. */
    array_each (variable, &plan->file.context)
        reuse->context += hash_text(hash_text(0, variable->name), variable->value);
    if (stat(state, &reuse->state) != 0)
        reuse->state = (struct stat){0};
}

void reuse_finish(struct reuse *reuse)
{
    free(reuse->stamps);
    free(reuse->fresh.items);
}

static uint64_t hash_needs(struct reuse *reuse, const struct module *module)
{
    uint64_t sum = 0;

    array_each (index, &module->needs) {
        const struct module *need = &reuse->plan->modules.items[*index];
        struct digest *stamp = &reuse->stamps[*index];

        if (need->join && !stamp->high)
            *stamp = (struct digest){hash_needs(reuse, need), 1};
        sum +=
            need->join ? stamp->low : hash_number(hash_text(stamp->low, need->name), stamp->high);
    }
    return sum;
}

static void hash_text_parts(struct review *review)
{
    const struct module *module = review->module;
    uint64_t *key = review->is.key, command = hash_text(0, module->spec->run);

    command = hash_text(command, module->spec->validate ? module->spec->validate : "");
    command = hash_text(command, module->binding ? module->binding : "");
    array_each (word, &review->reuse->plan->file.shell)
        command = hash_text(command, *word);
    key[PART_COMMAND] = command;
    key[PART_CONTEXT] = review->reuse->context;
    array_each (output, &module->outputs)
        key[PART_OUTPUTS] = hash_text(key[PART_OUTPUTS], *output);
    key[PART_NEEDS] = hash_needs(review->reuse, module);
}

static bool is_forced(const struct review *review)
{
    return review->reuse->force_all || (review->reuse->force_named && review->module->named);
}

static bool is_reusable(const struct review *review)
{
    return review->module->spec->reuse ||
           (review->reuse->resumed && review->was.run >= review->reuse->resumed);
}

static bool has_changed(const struct review *review, enum key_part part)
{
    return review->was.key[part] != review->is.key[part];
}

static struct strings one_or_none(char **path)
{
    return (struct strings){(const char **)path, *path != NULL};
}

void review_init(struct review *review, struct reuse *reuse, uint32_t index)
{
    const struct module *module = &reuse->plan->modules.items[index];

    *review =
        (struct review){reuse,
                        index,
                        module,
                        ledger_read_standing(reuse->ledger, module->name),
                        .script_path = script_find(reuse->plan, module, module->spec->run),
                        .validator_path = script_find(reuse->plan, module, module->spec->validate),
                        .inputs = {module->inputs, module->outputs, &reuse->state},
                        .outputs = {module->outputs, .state = &reuse->state, .lists_files = true}};
    memo_load(&review->memos, review->was.memos, review->was.memos_size);
    review->memos_hash = XXH3_64bits(review->was.memos, review->was.memos_size);
    review->was.memos = NULL;
    review->was.memos_size = 0;
    review->script.paths = one_or_none(&review->script_path);
    review->validator.paths = one_or_none(&review->validator_path);
    hash_text_parts(review);
    /* Large outputs are not worth reading if the module has to run anyway. */
    review->with_outputs = review->was.kind == STANDING_SUCCESS && is_reusable(review) &&
                           !is_forced(review) && !has_changed(review, PART_COMMAND) &&
                           !has_changed(review, PART_CONTEXT) && !has_changed(review, PART_OUTPUTS);
}

void review_finish(struct review *review)
{
    survey_finish(&review->script);
    survey_finish(&review->validator);
    survey_finish(&review->inputs);
    survey_finish(&review->outputs);
    free(review->script_path);
    free(review->validator_path);
}

static bool take_surveys(struct review *review, const atomic_bool *aborted)
{
    struct survey *surveys[] = {&review->script, &review->validator, &review->inputs,
                                &review->outputs};

    for (size_t i = 0; i < LENGTH(surveys) - !review->with_outputs; i++) {
        surveys[i]->aborted = aborted;
        surveys[i]->few = &review->memos;
        survey_take(surveys[i]);
        if (surveys[i]->status == SURVEY_TOO_LONG)
            return false;
    }
    return true;
}

bool review_survey_quickly(struct review *review)
{
    return take_surveys(review, NULL);
}

void review_survey(struct review *review)
{
    take_surveys(review, &review->aborted);
}

const char *review_input_problem(const struct review *review)
{
    return review->inputs.problem ? review->inputs.problem : review->script.problem;
}

static bool has_one_attempt(const struct module_spec *spec)
{
    return spec->max_attempts == 1 || (spec->max_attempts == MULLIGAN_UNSET && spec->retries == 0);
}

bool review_may_adopt(const struct review *review)
{
    return review->was.kind == STANDING_REMOTE && !is_forced(review) &&
           memcmp(review->was.key, review->is.key, sizeof review->is.key) == 0;
}

bool review_is_held(const struct review *review)
{
    return has_one_attempt(review->module->spec) && !review->module->named &&
           (review->was.kind == STANDING_HELD ||
            (review->was.kind == STANDING_REMOTE && !review_may_adopt(review)));
}

bool review_awaits_prerequisites(const struct review *review, bool any_runs)
{
    return any_runs && review->with_outputs && !has_changed(review, PART_SCRIPT) &&
           !review->outputs.problem && !review->edited;
}

static char *describe_change(const struct review *review)
{
    static const char *const changes[KEY_PARTS] = {
        [PART_COMMAND] = "its command, validator or shell changed",
        [PART_CONTEXT] = "the context changed",
        [PART_OUTPUTS] = "its list of outputs changed",
        [PART_SCRIPT] = "the script that it or its validator starts with changed",
        [PART_INPUTS] = "an input changed",
        [PART_NEEDS] = "a prerequisite gave other outputs, or has none and ran",
    };

    for (enum key_part part = 0; part < KEY_PARTS; part++)
        if (has_changed(review, part) && part != PART_NEEDS)
            return xstrdup(changes[part]);
    if (review->outputs.problem)
        return xasprintf("an output is gone: %s", review->outputs.problem);
    if (review->edited)
        return xstrdup("an output was changed");
    return has_changed(review, PART_NEEDS) ? xstrdup(changes[PART_NEEDS]) : NULL;
}

static uint64_t hash_scripts(const struct review *review)
{
    return review->script.content.low + review->validator.content.high;
}

/* Not the validator's script, which the command may well write. */
static uint64_t hash_sources(const struct review *review)
{
    return review->inputs.content.low + review->inputs.times + review->script.content.low +
           review->script.times;
}

char *review_verdict(struct review *review)
{
    review->is.key[PART_SCRIPT] = hash_scripts(review);
    review->is.key[PART_INPUTS] = review->inputs.content.low;
    review->sources = hash_sources(review);
    review->edited = review->with_outputs && review->module->outputs.count &&
                     !review->outputs.problem &&
                     !digest_equal(review->outputs.content, review->was.stamp);
    if (is_forced(review))
        return xstrdup("it is forced");
    if (review->was.kind == STANDING_NONE)
        return xstrdup("it has not succeeded before");
    if (review->was.kind == STANDING_UNSTEADY)
        return xstrdup("an input changed during its last attempt");
    if (review->was.kind == STANDING_REMOTE)
        return xasprintf(review_may_adopt(review) ? "its job from run %" PRId64 " is adopted"
                                                  : "its job from run %" PRId64 " is out of date",
                         review->was.run);
    if (review->was.kind != STANDING_SUCCESS)
        return xstrdup("its last attempt did not succeed");
    if (!is_reusable(review))
        return xstrdup(review->module->spec->lines[MODULE_REUSE] ? "it has reuse = no"
                                                                 : "it has no outputs");
    return describe_change(review);
}

static void write_standing(struct review *review, enum standing_kind kind)
{
    struct standing standing = review->is;
    struct buf memos = {0};

    /* Even after a failure they spare the next run from reading large inputs again. */
    buf_add(&memos, review->script.memos.data, review->script.memos.length);
    buf_add(&memos, review->validator.memos.data, review->validator.memos.length);
    buf_add(&memos, review->inputs.memos.data, review->inputs.memos.length);
    buf_add(&memos, review->outputs.memos.data, review->outputs.memos.length);
    standing.kind = review->is.kind = kind;
    standing.memos = memos.data;
    standing.memos_size = memos.length;
    if (kind != STANDING_SUCCESS || standing.run != review->was.run ||
        standing.attempt != review->was.attempt ||
        XXH3_64bits(memos.data, memos.length) != review->memos_hash)
        ledger_write_standing(review->reuse->ledger, review->module->name, &standing);
    buf_finish(&memos);
}

void review_keep(struct review *review)
{
    review->is = review->was;
    review->reuse->stamps[review->index] = review->is.stamp;
    write_standing(review, STANDING_SUCCESS);
}

void review_begin(struct review *review, int64_t run, int attempt, bool remote)
{
    review->is.run = run;
    review->is.attempt = attempt;
    review->with_outputs = true;
    if (remote)
        write_standing(review, STANDING_REMOTE);
    else if (has_one_attempt(review->module->spec))
        write_standing(review, STANDING_HELD);
    else if (review->was.kind != STANDING_NONE && review->was.kind != STANDING_STARTED)
        write_standing(review, STANDING_STARTED);
}

void review_fail(struct review *review)
{
    if (review->is.kind == STANDING_REMOTE || review->is.kind == STANDING_HELD)
        write_standing(review, STANDING_STARTED);
}

/* Reads fresh outputs again while they are cached, or the next run would have to read them all. */
static void make_late_memos(struct reuse *reuse, int64_t now_ms)
{
    size_t left = 0;

    array_each (fresh, &reuse->fresh) {
        struct review review;

        if (now_ms - fresh->read_ms <= TICK_MS) {
            reuse->fresh.items[left++] = *fresh;
            continue;
        }
        review_init(&review, reuse, fresh->index);
        review.with_outputs = true;
        if (review.was.kind == STANDING_SUCCESS && review_survey_quickly(&review))
            review_keep(&review);
        review_finish(&review);
    }
    reuse->fresh.count = left;
}

void review_succeed(struct review *review, uint64_t tag)
{
    int64_t now_ms = clock_ms();
    bool steady = !review_input_problem(review) && review->sources == hash_sources(review);

    review->is.key[PART_SCRIPT] = hash_scripts(review);
    review->is.stamp =
        review->module->outputs.count ? review->outputs.content : (struct digest){tag, tag};
    review->reuse->stamps[review->index] = review->is.stamp;
    write_standing(review, steady ? STANDING_SUCCESS : STANDING_UNSTEADY);
    make_late_memos(review->reuse, now_ms);
    if (review->outputs.too_fresh)
        array_push(&review->reuse->fresh, (struct fresh){review->index, now_ms});
}
