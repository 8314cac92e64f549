/* What the symlinks among outputs lead to, so that it is not deleted. For this folder only. */
#ifndef REUSE_LINKS_H
#define REUSE_LINKS_H

#include "reuse/reuse.h"

/* Looks through the module's outputs. */
void links_note(struct reuse *reuse, const struct module *module);
/* Whether one that was noted leads to the path, or into it. */
bool links_lead_to(const struct reuse *reuse, const char *path);

#endif
