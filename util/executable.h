/* Files that can be run, and the search for them along a PATH. */
#ifndef UTIL_EXECUTABLE_H
#define UTIL_EXECUTABLE_H

#include <stdbool.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* Whether it is a regular file that we may run. */
bool executable_exists(const char *path);
/* Whether a file starts with "#!". */
bool executable_is_script(const char *path);

/* Looks a name up as the shell does, in a PATH or NULL for the default. Returns NULL, or owned. */
char *executable_find(const char *name, const char *path_list);
/* The same for a name without a slash, but accepts() says whether a path is the one. */
char *executable_search(const char *name, const char *path_list,
                        bool (*accepts)(const void *data, const char *path), const void *data);

#endif
