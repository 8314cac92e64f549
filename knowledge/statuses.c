/* Finds the one program that a command runs, and looks its exit status up. */
#include "statuses.h"

#include "shell.h"
#include "util/path.h"

#include <string.h>

struct search {
    struct shell_reader reader;
    int status;
    int steps;
    const struct cause *cause; /* by the program of a step */
};

static void look_at_step(void *data, const struct shell_step *step)
{
    struct search *search = data;
    const char *program = step->command.count ? path_base(step->command.items[0]) : "";

    /* The status of a substitution is not the command's. */
    if (search->reader.depth > 1)
        return;
    search->steps++;
    for (const struct cause_status *known = cause_statuses; known->program; known++)
        if (known->status == search->status && strcmp(known->program, program) == 0)
            search->cause = known->cause;
}

const struct cause *cause_of_status(const char *command, int status)
{
    struct search search = {.reader = {.on_step = look_at_step, .data = &search}, .status = status};

    shell_read(&search.reader, command);
    return search.steps == 1 ? search.cause : NULL;
}
