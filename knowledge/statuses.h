/* What a program's exit status means, going by its manual. */
#ifndef KNOWLEDGE_STATUSES_H
#define KNOWLEDGE_STATUSES_H

#include "causes.h"

/* NULL unless one known program is the whole command: in "curl ...; exit 7" the 7 is not curl's. */
const struct cause *cause_of_status(const char *command, int status);

#endif
