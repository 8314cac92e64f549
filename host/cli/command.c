/* Reads a subcommand's options from its table, and prints its help from the same. */
#include "cli/command.h"

#include "report/console.h"
#include "util/format.h"
#include "util/nearest.h"
#include "util/text.h"

#include <getopt.h>
#include <string.h>

#define LONG_ONLY 256
#define HELP 'h'

static bool take_option(struct arguments *arguments, const struct option_spec *option,
                        struct errors *errors)
{
    void *field = (char *)arguments + option->key.offset;
    struct strings *list = field;

    if (!option->value) {
        *(bool *)field = true;
    } else if (option->key.type == KEY_LIST) {
        list->items = xreallocarray(list->items, list->count + 1, sizeof *list->items);
        list->items[list->count++] = optarg;
    } else if (!*optarg) {
        return errors_add(errors, "mulligan: --%s: found nothing, expected %s", option->key.name,
                          option->value);
    } else {
        return key_parse(&option->key, optarg, (struct location){0},
                         &(struct keys_target){.fields = arguments, .errors = errors});
    }
    return true;
}

static bool refuse_option(const struct command *command, const char *word, bool lacks_value,
                          struct errors *errors)
{
    struct short_text given = short_printf("-%c", optopt);
    struct nearest nearest = {0};

    if (text_starts(word, "--"))
        given = short_printf("%.*s", (int)strcspn(word, "="), word);
    if (lacks_value)
        return errors_add(errors, "mulligan: %s needs a value", given.text);
    nearest.word = given.text + strspn(given.text, "-");
    for (const struct option_spec *option = command->options; option->key.name; option++)
        nearest_offer(&nearest, option->key.name);
    if (!nearest.best)
        return errors_add(errors, "mulligan: %s has no option %s", command->name, given.text);
    if (!nearest.distance)
        return errors_add(errors, "mulligan: %s takes no value", given.text);
    return errors_add(errors, "mulligan: %s has no option %s (did you mean --%s?)", command->name,
                      given.text, nearest.best);
}

/* What getopt_long() returns for it. */
static int code_of(const struct command *command, const struct option_spec *option)
{
    return option->letter ? option->letter : LONG_ONLY + (int)(option - command->options);
}

static const struct option_spec *find_option(const struct command *command, int code)
{
    for (const struct option_spec *option = command->options; option->key.name; option++)
        if (code_of(command, option) == code)
            return option;
    return NULL;
}

static bool read_options(struct arguments *arguments, const struct command *command, int argc,
                         char **argv, bool *wants_help, struct errors *errors)
{
    const struct option_spec *option;
    ARRAY(struct option) longs = {0};
    struct buf letters = {0};
    bool ok = true;
    int code;

    buf_puts(&letters, command->wraps ? "+:h" : ":h");
    array_push(&longs, (struct option){.name = "help", .val = HELP});
    for (option = command->options; option->key.name; option++) {
        array_push(&longs, (struct option){.name = option->key.name,
                                           .has_arg = option->value != NULL,
                                           .val = code_of(command, option)});
        if (option->letter)
            buf_printf(&letters, "%c%s", option->letter, option->value ? ":" : "");
    }
    array_push(&longs, (struct option){0});
    while (ok && !*wants_help &&
           (code = getopt_long(argc, argv, letters.data, longs.items, NULL)) != -1) {
        option = find_option(command, code);
        if (code == HELP)
            *wants_help = true;
        else if (option)
            ok = take_option(arguments, option, errors);
        else
            ok = refuse_option(command, argv[optind - 1], code == ':', errors);
    }
    free(longs.items);
    buf_finish(&letters);
    return ok;
}

static bool check_operands(const struct command *command, const struct strings *operands,
                           struct errors *errors)
{
    const char *surplus;

    if (operands->count < command->least)
        return errors_add(errors, "mulligan: %s needs %s", command->name, command->operands);
    if (operands->count <= command->most)
        return true;
    surplus = operands->items[command->most];
    return errors_add(errors, "mulligan: %s does not expect \"%s\"%s", command->name, surplus,
                      text_ends(surplus, ".ini") ? "; a file is named with -f or --chain" : "");
}

bool arguments_parse(struct arguments *arguments, const struct command *command, int argc,
                     char **argv, bool *wants_help, struct errors *errors)
{
    *arguments = (struct arguments){
        .project = {.jobs = MULLIGAN_UNSET, .runner = MULLIGAN_UNSET},
        .attempt = MULLIGAN_UNSET,
        .max_attempts = MULLIGAN_UNSET,
        .retries = MULLIGAN_UNSET,
        .retry_delay_ms = MULLIGAN_UNSET,
        .timeout_ms = MULLIGAN_UNSET,
        .idle_timeout_ms = MULLIGAN_UNSET,
        .deadline_ms = MULLIGAN_UNSET,
        .patience_ms = MULLIGAN_UNSET,
        .grace_ms = MULLIGAN_UNSET,
        .memory_mb = MULLIGAN_UNSET,
        .keep = MULLIGAN_UNSET,
    };
    if (!read_options(arguments, command, argc, argv, wants_help, errors))
        return false;
    if (*wants_help)
        return true;
    arguments->project.targets =
        (struct strings){.items = (const char **)argv + optind, .count = argc - optind};
    return check_operands(command, &arguments->project.targets, errors);
}

void arguments_finish(struct arguments *arguments)
{
    free(arguments->project.settings.items);
}

static void add_option(struct grid *grid, const struct option_spec *option)
{
    struct buf form = {0};

    if (option->letter)
        buf_printf(&form, "-%c, ", option->letter);
    buf_printf(&form, "--%s", option->key.name);
    if (option->value)
        buf_printf(&form, " %s", option->value);
    grid_add(grid, PLAIN, "%s", form.data);
    grid_add(grid, PLAIN, "%s", option->help);
    grid_end_row(grid);
    buf_finish(&form);
}

void command_print_help(const struct command *command)
{
    static const struct option_spec help = {
        .key.name = "help", .letter = HELP, .help = "show this help"};
    struct grid grid = {0};

    printf("Usage: mulligan %s", command->name);
    if (command->options->key.name)
        printf(" [OPTION...]");
    if (*command->operands)
        printf(" %s", command->operands);
    printf("\n\n%s\n\nOptions:\n", command->description);
    for (const struct option_spec *option = command->options; option->key.name; option++)
        add_option(&grid, option);
    add_option(&grid, &help);
    grid_print(&grid, stdout, "  ");
}
