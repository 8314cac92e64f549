/* What this machine has, as far as this process may use it. */
#ifndef PROC_MACHINE_H
#define PROC_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

int64_t machine_cpus(void);
int64_t machine_memory_mb(void);

/* Raises our limit on open files to count, as far as we may. */
void machine_allow_descriptors(int64_t count);

/* Linux counts out-of-memory kills but does not name their victims. Note the count at a start... */
int64_t machine_oom_mark(void);
/* ...and ask after a SIGKILL. Each kill that was counted explains one death at most. */
bool machine_oom_claim(int64_t mark);

#endif
