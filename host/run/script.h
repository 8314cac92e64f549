/* The scripts that a module's command and validator start with, which are part of its key. */
#ifndef RUN_SCRIPT_H
#define RUN_SCRIPT_H

#include "plan/plan.h"

/*
 * The file in "./job.sh ...", "python3 job.py ..." or "job ..." with a "#!" script in PATH. The
 * command is read only as far as that takes. The caller finishes the array.
 */
string_array script_find(const struct plan *plan, const struct module *module);

#endif
