/*
 * Moves whatever lies at an output path out of the way, by a rename that overwrites nothing.
 *
 *     STATE/aside/run-7/NAME      what was there before an attempt of run 7
 *     STATE/aside/failed/NAME     what the last failed attempt left
 *     STATE/aside/elsewhere-ID    a symlink to a folder like STATE/aside on another file system,
 *                                 under .mulligan-aside
 */
#ifndef OUTPUTS_ASIDE_H
#define OUTPUTS_ASIDE_H

#include "util/array.h"
#include "util/errors.h"
#include "util/table.h"

#define STATE_NAME ".mulligan"
#define ASIDE_NAME ".mulligan-aside"

/* For a run's number: the one shelf whose contents are replaced. */
#define ASIDE_FAILED 0

struct aside {
    const char *state;
    const struct table *read_folders; /* real paths; failed output must not turn up in these */
};

/* Returns how many were moved, or -1 after an error. Any thread may call. */
int aside_move(const struct aside *aside, int64_t run, const struct strings *outputs,
               struct errors *errors);

/* Whether moving these to ASIDE_FAILED has earlier leavings to delete, which can take long. */
bool aside_replaces(const struct aside *aside, const struct strings *outputs);

/* The paths of all the shelves. */
string_array aside_shelves(const char *state);
/* Removes the folders on other file systems that have no shelves left. */
void aside_tidy(const char *state);

#endif
