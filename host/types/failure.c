/* Blank and copied failures, and blank decisions. */
#include "types/failure.h"

#include "util/alloc.h"

#include <string.h>

struct mulligan_failure failure_blank(void)
{
    return (struct mulligan_failure){
        .size = sizeof(struct mulligan_failure),
        .kind = MULLIGAN_KIND_EXIT,
        .module = "",
        .command = "",
        .exit_code = MULLIGAN_UNSET,
        .error_type = "",
        .error_message = "",
        .stderr_tail = "",
        .stdout_tail = "",
        .attempt = 1,
        .max_attempts = 1,
        .peak_memory_mb = MULLIGAN_UNSET,
        .memory_mb = MULLIGAN_UNSET,
        .timeout_ms = MULLIGAN_UNSET,
        .signature = "",
        .error_types = "",
        .folder = "",
        .clues = "",
        .server = "",
        .left_download = MULLIGAN_UNSET,
    };
}

struct mulligan_failure *failure_copy(const struct mulligan_failure *failure)
{
    struct mulligan_failure moved = *failure, *copy;
    const char **strings[] = {&moved.module,        &moved.command,     &moved.error_type,
                              &moved.error_message, &moved.stderr_tail, &moved.stdout_tail,
                              &moved.signature,     &moved.error_types, &moved.folder,
                              &moved.clues,         &moved.server};
    size_t size = sizeof moved;
    char *next;

    for (size_t i = 0; i < LENGTH(strings); i++)
        size += strlen(*strings[i]) + 1;
    copy = xreallocarray(NULL, 1, size);
    next = (char *)(copy + 1);
    for (size_t i = 0; i < LENGTH(strings); i++) {
        size = strlen(*strings[i]) + 1;
        *strings[i] = memcpy(next, *strings[i], size);
        next += size;
    }
    moved.history = NULL;
    *copy = moved;
    return copy;
}

void decision_init(struct mulligan_decision *decision)
{
    *decision = (struct mulligan_decision){.size = sizeof *decision,
                                           .delay_ms = MULLIGAN_UNSET,
                                           .memory_mb = MULLIGAN_UNSET,
                                           .timeout_ms = MULLIGAN_UNSET,
                                           .max_attempts = MULLIGAN_UNSET};
}
