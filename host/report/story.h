/* One module's attempts in one run, told in full. */
#ifndef REPORT_STORY_H
#define REPORT_STORY_H

#include "report/overview.h"

#include <stdio.h>

/* With a NULL state, the logs are not named. */
void story_print(FILE *out, struct ledger *ledger, int64_t run, const char *module,
                 const char *state);

#endif
