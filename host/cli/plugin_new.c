/* mulligan plugin new: copies a template, filling in the plugin's name. */
#include "cli/command.h"
#include "proc/install.h"
#include "report/console.h"
#include "util/file.h"
#include "util/folder.h"
#include "util/path.h"
#include "util/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_MAX_BYTES 64
#define TEMPLATE_FILE_MAX (1 << 20)

enum language { LANGUAGE_C, LANGUAGE_RUST };

static const char *const language_names[] = {[LANGUAGE_C] = "c", [LANGUAGE_RUST] = "rust", NULL};

static const struct project_template {
    const char *folder; /* from that of the C template */
    const char *main_file;
    const char *build_steps; /* filled in like the files */
} templates[] = {
    [LANGUAGE_C] = {.folder = "",
                    .main_file = "policy.c",
                    .build_steps = "meson setup build && meson test -C build\n"
                                   "mulligan plugin check build/@NAME@.so\n"},
    [LANGUAGE_RUST] = {.folder = "../template-rust",
                       .main_file = "src/lib.rs",
                       .build_steps = "cargo test && cargo build --release\n"
                                      "mulligan plugin check target/release/lib@CRATE@.so\n"},
};

static bool is_valid_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_' && *at != '-')
            return false;
    return isalpha((unsigned char)*name) && strlen(name) <= NAME_MAX_BYTES;
}

/* @CRATE@ is the name as cargo spells it in a library's file name. */
static void fill_in(struct buf *out, const char *text, const char *name)
{
    while (*text) {
        if (text_starts(text, "@NAME@")) {
            buf_puts(out, name);
            text += strlen("@NAME@");
        } else if (text_starts(text, "@CRATE@")) {
            for (const char *at = name; *at; at++)
                buf_putc(out, (char)(*at == '-' ? '_' : *at));
            text += strlen("@CRATE@");
        } else {
            buf_putc(out, *text++);
        }
    }
}

static bool copy_file(const char *source, const char *target, const char *name,
                      struct errors *errors)
{
    struct buf text = {0}, filled = {0};
    bool ok = file_read(source, TEMPLATE_FILE_MAX, &text);
    int fd = ok ? open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0664) : -1;

    fill_in(&filled, buf_text(&text), name);
    ok = fd >= 0 && file_write_all(fd, filled.data, filled.length);
    if (!ok)
        errors_add(errors, "mulligan: cannot copy %s to %s: %m", source, target);
    file_close(&fd);
    buf_finish(&text);
    buf_finish(&filled);
    return ok;
}

static bool make_folder(const char *path, struct errors *errors)
{
    return mkdir(path, 0777) == 0 ||
           errors_add(errors, "mulligan: cannot create the folder %s: %m", path);
}

static bool copy_contents(const char *from, const char *to, const char *name, struct errors *errors)
{
    string_array sources = folder_list(from);
    bool ok = true;

    for (size_t i = 0; ok && i < sources.count; i++) {
        const char *source = sources.items[i];
        char *target = path_join(to, path_base(source));
        struct stat info;

        if (stat(source, &info) == 0 && S_ISDIR(info.st_mode))
            ok = make_folder(target, errors) && copy_contents(source, target, name, errors);
        else
            ok = copy_file(source, target, name, errors);
        free(target);
    }
    string_array_finish(&sources);
    return ok;
}

static void print_next_steps(const struct project_template *chosen, const char *folder)
{
    struct buf steps = {0};

    buf_puts(&steps, "cd ");
    text_quote(&steps, folder);
    buf_putc(&steps, '\n');
    fill_in(&steps, chosen->build_steps, path_base(folder));
    buf_puts(&steps, "mulligan exec --chain chain.ini -c 'exit 75'\n");
    print(stdout, "Created %s. Edit %s there, then:\n\n", folder, chosen->main_file);
    print_indented(stdout, "  ", steps.data);
    buf_finish(&steps);
}

static int new_main(const struct arguments *arguments, struct errors *errors)
{
    const char *folder = arguments->project.targets.items[0], *name = path_base(folder);
    const struct project_template *chosen = &templates[arguments->language];
    char *source = install_path(INSTALL_TEMPLATE, chosen->folder);
    int status = EXIT_USAGE;

    if (!is_valid_name(name))
        errors_add(errors,
                   "mulligan: found \"%s\", expected a name of letters, digits, - and _ that "
                   "starts with a letter",
                   name);
    else if (access(source, F_OK) != 0)
        errors_add(errors, "mulligan: the template is missing from %s", source);
    else if (make_folder(folder, errors))
        status = copy_contents(source, folder, name, errors) ? EXIT_OK : EXIT_HOST;
    if (status == EXIT_OK)
        print_next_steps(chosen, folder);
    free(source);
    return status;
}

static const struct option_spec options[] = {
    {.key = OPTION("language", KEY_CHOICE, language, 0, language_names),
     .value = "LANGUAGE",
     .help = "c or rust (c)"},
    {.key.name = NULL},
};

const struct command plugin_new_command = {
    .name = "plugin new",
    .operands = "NAME",
    .least = 1,
    .most = 1,
    .summary = "start a plugin project",
    .description =
        "Creates the folder NAME with a policy, its test, a sample chain and a build: meson\n"
        "and cmocka for C, or cargo and a safe wrapper of the ABI for Rust.",
    .options = options,
    .main = new_main,
};
