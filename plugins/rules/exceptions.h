#ifndef PLUGINS_RULES_EXCEPTIONS_H
#define PLUGINS_RULES_EXCEPTIONS_H

#include <stdbool.h>

/* Whether a name, short or dotted, is an error's type or, with subclasses, one of its bases. */
bool exception_matches(const char *name, const char *type, bool subclasses);

#endif
