/*
 * Tells which word of a script policy's command is its script. plugins/script/pin.c is the other
 * half.
 */
#include "plugin/script_file.h"

#include "proc/install.h"
#include "util/executable.h"
#include "util/format.h"
#include "util/path.h"

#include <limits.h>
#include <mulligan/options.h>
#include <programs.h>
#include <unistd.h>

bool is_script_plugin(const struct image *plugin)
{
    struct stat ours, theirs;
    char *shipped;
    bool same;

    if (strcmp(path_base(plugin->path), "script.so") != 0)
        return false;
    shipped = install_path(INSTALL_PLUGINS, "script.so");
    same = stat(shipped, &ours) == 0 && stat(plugin->path, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
    free(shipped);
    return same;
}

static bool is_readable_file(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, R_OK) == 0;
}

/* Any other file among the arguments may be data that the script is meant to see change. */
static bool is_script(const char *path)
{
    return is_readable_file(path) &&
           (program_has_script_ending(path) || executable_is_script(path));
}

/*
 * The first word that is the path of a script. Without one it is the program, if that is named by
 * its path or is a script in PATH. Returns NULL, or owned.
 */
static char *find_script(const string_array *words, const char *folder, size_t *index)
{
    bool in_path = !strchr(words->items[0], '/');
    char *path;

    for (*index = in_path ? 1 : 0; *index < words->count; ++*index) {
        path = path_join(folder, words->items[*index]);
        if (is_script(path))
            return path;
        free(path);
    }
    *index = 0;
    if (in_path)
        path = executable_find(words->items[0], getenv("PATH"));
    else
        path = path_join(folder, words->items[0]);
    if (path && (in_path ? is_script(path) : is_readable_file(path)))
        return path;
    free(path);
    return NULL;
}

static void add_option(struct instance_setup *setup, struct arena *arena, const char *key,
                       const char *value)
{
    array_push(&setup->options,
               (struct option_text){.key = key, .value = arena_strdup(arena, value)});
}

struct image *script_file_pin(const struct policy_spec *spec, struct instance_setup *setup,
                              struct arena *arena, struct errors *errors)
{
    struct location named_at = spec->where;
    struct image *image = NULL;
    string_array words = {0};
    char word[PATH_MAX], *path = NULL;
    size_t index = 0;

    /* A command that is missing or malformed is for the plugin to report. */
    array_each (option, &spec->options) {
        if (!mulligan_same_word(option->key, "command"))
            continue;
        named_at.line = option->line;
        for (const char *at = option->value; mulligan_split_next(&at, '\0', word, sizeof word) > 0;)
            array_push(&words, xstrdup(word));
    }
    if (words.count)
        path = find_script(&words, setup->directory, &index);
    if (path)
        image = image_load_script(path, named_at, errors);
    if (image) {
        char *copy = instance_path(image->fd), *absolute = path_absolute(path);

        add_option(setup, arena, "host.script_word", short_printf("%zu", index).text);
        add_option(setup, arena, "host.script_path", absolute);
        add_option(setup, arena, "host.script_copy", copy);
        free(absolute);
        free(copy);
    }
    string_array_finish(&words);
    free(path);
    return image;
}
