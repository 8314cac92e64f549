/* Which server an error or a command names. A server is "host:port", or the path of a socket. */
#ifndef FAILURE_SERVERS_H
#define FAILURE_SERVERS_H

#include <steps.h>

/*
 * The one in an error message, or else named, which is the command's and may be empty. The caller
 * frees it.
 */
NEVER_NULL char *servers_in_error(const char *message, const char *named);

/* These add each server once, masked. variables may be NULL. */
void servers_in_command(string_array *servers, const char *command,
                        const struct variable_source *variables);
void servers_in_word(string_array *servers, const char *word);
/* The one server that a command names, or NULL. The caller frees it. */
char *servers_sole_in_command(const char *command, const struct variable_source *variables);
/* Ends the list, and returns its item if it has just one. Else NULL. */
char *servers_take_sole(string_array *servers);

#endif
