/* Makes the table of runner types from the list in types/runner_kind.h. */
#include "project/runners.h"

#define DECLARATION(constant, name, type) extern const struct runner_type type;
RUNNERS(DECLARATION)

#define ENTRY(constant, name, type) [constant] = &(type),
const struct runner_type *const runner_types[RUNNER_KINDS] = {RUNNERS(ENTRY)};
