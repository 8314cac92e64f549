/* The files that SQLite keeps beside a database. It applies them to whichever one is there. */
#ifndef OUTPUTS_DATABASE_LOGS_H
#define OUTPUTS_DATABASE_LOGS_H

#include "util/array.h"

/* Adds every path that such a file may have. */
void database_logs_name(string_array *paths, const char *database);
/* Adds those that are there. A user's own file of such a name is not one. */
void database_logs_find(string_array *paths, const char *database);

#endif
