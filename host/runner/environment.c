#include "runner/environment.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static size_t find(const char *const *entries, const char *name)
{
    size_t length = strcspn(name, "="), at = 0;

    while (entries[at] && (*entries[at] != *name || strncmp(entries[at], name, length) != 0 ||
                           entries[at][length] != '='))
        at++;
    return at;
}

const char *environment_get(const char *const *entries, const char *name)
{
    const char *entry = entries[find(entries, name)];

    return entry ? entry + strlen(name) + 1 : NULL;
}

void environment_init(struct environment *environment, const struct plan_file *plan,
                      const char *folder)
{
    static const char *const ours[] = {
        "MULLIGAN_MODULE=", "MULLIGAN_ATTEMPT=", "MULLIGAN_CPUS=", "MULLIGAN_MEMORY_MB=", NULL};
    string_array *entries = &environment->entries;

    *environment = (struct environment){0};
    if (folder)
        array_push(entries, xasprintf("PWD=%s", folder));
    for (char **entry = environ; *entry; entry++)
        if (!ours[find(ours, *entry)] && !(folder && strncmp(*entry, "PWD=", 4) == 0) &&
            table_get(&plan->context_names, *entry, strcspn(*entry, "=")) == NOWHERE)
            array_push(entries, xstrdup(*entry));
    array_each (variable, &plan->context)
        if (!ours[find(ours, variable->name)])
            array_push(entries, xasprintf("%s=%s", variable->name, variable->value));
    environment->shared = entries->count;
    array_push(entries, NULL);
}

static void forget_job(struct environment *environment)
{
    string_array *entries = &environment->entries;

    while (entries->count > environment->shared)
        free(entries->items[--entries->count]);
    if (environment->original) {
        free(entries->items[environment->shadowed]);
        entries->items[environment->shadowed] = environment->original;
        environment->original = NULL;
    }
}

const char *const *environment_for(struct environment *environment, const struct job *job)
{
    string_array *entries = &environment->entries;

    forget_job(environment);
    array_push(entries, xasprintf("MULLIGAN_MODULE=%s", job->module));
    array_push(entries, xasprintf("MULLIGAN_ATTEMPT=%d", job->attempt));
    array_push(entries, xasprintf("MULLIGAN_CPUS=%" PRId64, job->spec->cpus));
    if (job->memory_mb != MULLIGAN_UNSET)
        array_push(entries, xasprintf("MULLIGAN_MEMORY_MB=%" PRId64, job->memory_mb));
    array_push(entries, NULL);
    if (job->binding) {
        size_t at = find((const char **)entries->items, job->binding);

        if (at < environment->shared) {
            environment->shadowed = at;
            environment->original = entries->items[at];
        } else {
            at = entries->count - 1;
            array_push(entries, NULL);
        }
        entries->items[at] = xstrdup(job->binding);
    }
    return (const char **)entries->items;
}

void environment_finish(struct environment *environment)
{
    free(environment->original);
    string_array_finish(&environment->entries);
}
