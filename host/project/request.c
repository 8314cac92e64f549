/* Writes and reads the request of a run: {"set": ["KEY=VALUE", "SECRET"], "modules": [NAME]}. */
#include "project/request.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "ledger/runs.h"
#include "secrets/mask.h"
#include "util/text.h"

static json_t *encode_setting(const char *setting)
{
    char *name = xstrndup(setting, strcspn(setting, "=")), *masked = mask_text(setting);
    json_t *value = NULL;

    if (!mask_is_secret_name(name) && strcmp(masked, setting) == 0)
        value = json_string(setting);
    if (!value)
        value = json_string(name);
    free(masked);
    free(name);
    return value;
}

char *request_encode(const struct project_options *options)
{
    json_t *settings, *modules, *request;
    char *text;

    if (!options->settings.count && !options->targets.count)
        return NULL;
    settings = json_array();
    modules = json_array();
    array_each (setting, &options->settings)
        json_array_append_new(settings, encode_setting(*setting));
    array_each (target, &options->targets) {
        char *shown = plan_shown_name(*target);

        json_array_append_new(modules, json_string(shown));
        free(shown);
    }
    request = json_pack("{so so}", "set", settings, "modules", modules);
    text = xcheck(json_dumps(request, JSON_COMPACT));
    json_decref(request);
    return text;
}

static void spell_option(struct buf *out, const char *option, const char *value)
{
    char *masked;

    if (!value)
        return;
    masked = mask_text(value);
    buf_printf(out, " %s ", option);
    text_quote(out, masked);
    free(masked);
}

char *request_spell(const struct project_options *options)
{
    struct buf out = {0};

    buf_puts(&out, "run");
    if (strcmp(options->plan, "plan.ini") != 0)
        spell_option(&out, "-f", options->plan);
    spell_option(&out, "--state", options->state);
    spell_option(&out, "--chain", options->chain);
    if (options->runner != MULLIGAN_UNSET)
        spell_option(&out, "--runner", runner_names[options->runner]);
    array_each (setting, &options->settings)
        spell_option(&out, "--set", *setting);
    return buf_take(&out);
}

static bool sets_same_key(const struct strings *settings, const char *setting)
{
    size_t length = strcspn(setting, "=");

    array_each (other, settings)
        if (strncmp(*other, setting, length) == 0 && (*other)[length] == '=')
            return true;
    return false;
}

static struct strings read_list(const json_t *array, size_t spare, struct arena *arena)
{
    struct strings list = {0};
    const json_t *item;
    size_t index;

    list.items = arena_copy(arena, NULL, (json_array_size(array) + spare) * sizeof *list.items);
    json_array_foreach (array, index, item)
        if (json_is_string(item))
            list.items[list.count++] = arena_strdup(arena, json_string_value(item));
    return list;
}

static void apply(struct project_options *options, const struct run_record *run,
                  struct arena *arena, struct errors *errors)
{
    json_t *request = json_loads(run->request, 0, NULL);
    struct strings stored =
        read_list(json_object_get(request, "set"), options->settings.count, arena);
    struct strings settings = {.items = stored.items};

    array_each (setting, &stored) {
        if (sets_same_key(&options->settings, *setting))
            continue;
        if (strchr(*setting, '='))
            settings.items[settings.count++] = *setting;
        else
            errors_add(errors,
                       "mulligan: --resume: run %" PRId64 " set %s to a secret, which was not "
                       "stored; give it again with --set %s=VALUE",
                       run->id, *setting, *setting);
    }
    array_each (setting, &options->settings)
        settings.items[settings.count++] = *setting;
    options->settings = settings;
    if (!options->targets.count)
        options->targets = read_list(json_object_get(request, "modules"), 0, arena);
    json_decref(request);
}

enum takeover request_take_over(struct project_options *options, struct arena *arena,
                                struct errors *errors)
{
    enum takeover takeover = TAKEOVER_LEDGER_FAILED;
    size_t before = errors->count;
    struct run_record run;
    struct state state;

    state_init(&state, options->plan, options->state);
    if (state_open_to_read(&state, errors)) {
        if (ledger_find_unfinished_run(state.ledger, &run) && *run.request)
            apply(options, &run, arena, errors);
        takeover = errors->count == before ? TAKEOVER_DONE : TAKEOVER_LACKS_SECRET;
        if (!ledger_commit(state.ledger, errors))
            takeover = TAKEOVER_LEDGER_FAILED;
    }
    state_finish(&state);
    return takeover;
}
