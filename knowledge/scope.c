/* Keeps a command's lists and functions. */
#include "scope.h"

#include <string.h>

/* A list can double with each line of a command. */
#define ITEMS_MAX 1000
#define JOINED_BYTES_MAX 16384

struct scope_list *scope_list(struct scope *scope, const char *name, size_t length)
{
    char *kept;

    array_each (list, &scope->lists)
        if (strncmp(list->name, name, length) == 0 && !list->name[length])
            return list;
    kept = xstrndup(name, length);
    array_push(&scope->lists, (struct scope_list){.name = arena_strdup(&scope->arena, kept)});
    free(kept);
    return &array_last(&scope->lists);
}

void scope_add_items(struct scope *scope, struct scope_list *list, struct strings items)
{
    ARRAY(const char *) all = {0};

    array_each (item, &list->items)
        array_push(&all, *item);
    for (size_t i = 0; i < items.count && all.count < ITEMS_MAX; i++)
        array_push(&all, arena_strdup(&scope->arena, items.items[i]));
    list->items =
        (struct strings){.items = arena_copy_array(&scope->arena, &all), .count = all.count};
    list->is_known = true;
    free(all.items);
}

const char *scope_join(struct scope *scope, const struct scope_list *list, size_t first,
                       size_t last)
{
    if (!list->is_known)
        return NULL;
    buf_resize(&scope->joined, 0);
    for (size_t place = MAX(first, 1); place <= MIN(last, list->items.count); place++) {
        if (scope->joined.length > JOINED_BYTES_MAX)
            return NULL;
        if (place > first)
            buf_putc(&scope->joined, WORD_BREAK);
        buf_puts(&scope->joined, list->items.items[place - 1]);
    }
    return buf_text(&scope->joined);
}

void scope_define(struct scope *scope, const char *name, const char *body)
{
    struct scope_function *function = arena_copy(&scope->arena, NULL, sizeof *function);

    *function = (struct scope_function){.name = arena_strdup(&scope->arena, name),
                                        .body = arena_strdup(&scope->arena, body)};
    array_push(&scope->functions, function);
}

struct scope_function *scope_function(const struct scope *scope, const char *name)
{
    for (size_t i = scope->functions.count; i-- > 0;)
        if (strcmp(scope->functions.items[i]->name, name) == 0)
            return scope->functions.items[i];
    return NULL;
}

void scope_finish(struct scope *scope)
{
    free(scope->lists.items);
    free(scope->functions.items);
    arena_finish(&scope->arena);
    buf_finish(&scope->joined);
}
