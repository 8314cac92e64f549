/* The arrays, functions and arguments that a command defines for itself. For steps.c only. */
#ifndef KNOWLEDGE_SCOPE_H
#define KNOWLEDGE_SCOPE_H

#include "shell.h"
#include "util/arena.h"
#include "util/buf.h"

struct scope_list {
    const char *name; /* "@" for the arguments */
    struct strings items;
    bool is_known;
};

struct scope_function {
    const char *name, *body;
    bool is_running;
};

/* All zeros is an empty one. */
struct scope {
    ARRAY(struct scope_list) lists;
    ARRAY(struct scope_function *) functions;
    struct arena arena;
    struct buf joined;
};

/* Adds one that is not known, if there is none of that name. It moves when another is added. */
struct scope_list *scope_list(struct scope *scope, const char *name, size_t length);
/* Copies the items. */
void scope_add_items(struct scope *scope, struct scope_list *list, struct strings items);
/* As shell_reader's items_of(). The text lasts until the next call. */
const char *scope_join(struct scope *scope, const struct scope_list *list, size_t first,
                       size_t last);

void scope_define(struct scope *scope, const char *name, const char *body);
/* The latest of that name, or NULL. */
struct scope_function *scope_function(const struct scope *scope, const char *name);

void scope_finish(struct scope *scope);

#endif
