/* Runs a program to its end, with some input, and keeps the start of what it prints. */
#ifndef PLUGINS_SCRIPT_CALL_H
#define PLUGINS_SCRIPT_CALL_H

#include <stddef.h>

#define CALL_OUTPUT_MAX 65536

struct call {
    char out[CALL_OUTPUT_MAX + 1], err[CALL_OUTPUT_MAX + 1];
    size_t out_size, err_size;
    int status; /* from wait(2) */
};

/* Returns 0, or an errno: EFBIG if it printed too much. */
int call_run(struct call *call, char *const *argv, const char *folder, const char *input);

#endif
