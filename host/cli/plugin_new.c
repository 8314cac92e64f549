#include "cli/command.h"
#include "report/console.h"
#include "util/file.h"
#include "util/install.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MARK "@NAME@"
#define NAME_MAX_BYTES 64

static bool is_valid_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_' && *at != '-')
            return false;
    return isalpha((unsigned char)*name) && strlen(name) <= NAME_MAX_BYTES;
}

static bool copy_filled_in(const char *source, const char *folder, const char *name,
                           struct errors *errors)
{
    char *target = path_join(folder, path_base(source));
    struct buf text = {0}, filled = {0};
    bool ok = file_read(source, 1 << 20, &text);
    const char *at = buf_text(&text);
    int fd;

    for (const char *mark; (mark = strstr(at, MARK)); at = mark + strlen(MARK))
        buf_printf(&filled, "%.*s%s", (int)(mark - at), at, name);
    buf_puts(&filled, at);
    fd = ok ? open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0664) : -1;
    ok = (fd >= 0 && file_write_all(fd, filled.data, filled.length)) ||
         errors_add(errors, "mulligan: cannot copy %s to %s: %m", source, target);
    file_close(&fd);
    buf_finish(&text);
    buf_finish(&filled);
    free(target);
    return ok;
}

static int new_main(const struct arguments *arguments, struct errors *errors)
{
    const char *folder = arguments->project.targets.items[0], *name = path_base(folder);
    char *template = install_path(INSTALL_TEMPLATE, "");
    string_array sources = folder_list(template);
    int status = EXIT_USAGE;

    if (!is_valid_name(name)) {
        errors_add(errors,
                   "mulligan: found \"%s\", expected a name of letters, digits, - and _ that "
                   "starts with a letter",
                   name);
    } else if (!sources.count) {
        errors_add(errors, "mulligan: the template is missing from %s", template);
    } else if (mkdir(folder, 0777) != 0) {
        errors_add(errors, "mulligan: cannot create the folder %s: %m", folder);
    } else {
        status = EXIT_OK;
        array_each (source, &sources)
            if (status == EXIT_OK && !copy_filled_in(*source, folder, name, errors))
                status = EXIT_HOST;
    }
    if (status == EXIT_OK)
        print(
            stdout,
            "Created %s. Edit policy.c there, then:\n\n  cd %s\n  meson setup build && meson test "
            "-C build\n"
            "  mulligan plugin check build/%s.so\n  mulligan exec --chain chain.ini -c 'exit 75'\n",
            folder, folder, name);
    string_array_finish(&sources);
    free(template);
    return status;
}

const struct command plugin_new_command = {
    "plugin new",
    "NAME",
    1,
    1,
    "start a plugin project",
    "Creates the folder NAME with a policy, its cmocka test, a sample chain and a meson build.",
    (const struct option_spec[]){{{0}}},
    new_main};
