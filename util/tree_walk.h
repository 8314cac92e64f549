/*
 * Visits a file or folder and what lies beneath it, in the order of the names. It uses no
 * recursion and few descriptors, so a tree may be deeper than a path can spell.
 */
#ifndef UTIL_TREE_WALK_H
#define UTIL_TREE_WALK_H

#include <stdbool.h>

#include "util/array.h"
#include "util/buf.h"

enum tree_step {
    TREE_ENTRY, /* the next entry of the folder that was entered last */
    TREE_LEAVE, /* that folder again, after all its entries */
    TREE_END,
};

struct tree_walk {
    /* The current entry. Give fd and relative to openat(2) and the like. */
    struct buf path;
    const char *name; /* in its folder; the whole path for the entry that the walk began with */
    int fd;
    const char *relative;

    ARRAY(struct tree_level) levels; /* the folders that have been entered and not yet left */
};

/* Makes path the current entry. */
void tree_walk_init(struct tree_walk *walk, const char *path);
void tree_walk_finish(struct tree_walk *walk);

/* Lists the current entry, which is a folder. Returns false with the cause in errno. */
bool tree_walk_enter(struct tree_walk *walk);
enum tree_step tree_walk_next(struct tree_walk *walk);

/*
 * Deletes a tree. It follows no symlink, and leaves a mount point and all beneath it alone
 * (EBUSY). Removing nothing is a success. Returns false with the first cause in errno.
 */
bool tree_remove(const char *path);
/* The bytes in its files, on its own file system. */
int64_t tree_size(const char *path);

#endif
