/* The script that a module's command or validator starts with, which is part of its key. */
#ifndef RUN_SCRIPT_H
#define RUN_SCRIPT_H

#include "plan/plan.h"

/*
 * The file in "./job.sh ...", "python3 job.py ..." or "job ..." with a "#!" script in PATH. The
 * command is read only as far as that takes. NULL if there is none; else the caller frees it.
 */
char *script_find(const struct plan *plan, const struct module *module, const char *command);

#endif
