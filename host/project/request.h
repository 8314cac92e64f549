/*
 * What a run was asked to do, kept so that --resume can ask for the same: --set and named modules.
 */
#ifndef PROJECT_REQUEST_H
#define PROJECT_REQUEST_H

#include "project/project.h"

/* As JSON, or NULL if there is nothing to keep. A secret's value is left out. Owned. */
char *request_encode(const struct project_options *options);
/* "run", with the options that a command needs to mean the same project. The caller frees it. */
char *request_spell(const struct project_options *options);

enum takeover { TAKEOVER_DONE, TAKEOVER_LACKS_SECRET, TAKEOVER_LEDGER_FAILED };

/*
 * Adds to options what the last unfinished run was asked, unless they say otherwise. The new lists
 * lie in the arena.
 */
enum takeover request_take_over(struct project_options *options, struct arena *arena,
                                struct errors *errors);

#endif
