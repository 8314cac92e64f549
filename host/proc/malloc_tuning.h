/* Sets malloc up for a process that may hold a large plan. */
#ifndef PROC_MALLOC_TUNING_H
#define PROC_MALLOC_TUNING_H

/* Call it once, before the plan is read. */
void malloc_tune_for_plans(void);

#endif
