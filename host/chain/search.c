/* The search path for chains: the user's folder, the system's, and the shipped one. */
#include "chain/search.h"

#include "proc/install.h"
#include "util/array.h"
#include "util/path.h"
#include "util/text.h"

#include <string.h>
#include <sys/stat.h>

#define SYSTEM_FOLDER "/etc/mulligan"

static char *user_folder(void)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

    if (config && *config == '/')
        return path_join(config, "mulligan");
    return path_join(home && *home == '/' ? home : "/", ".config/mulligan");
}

/* A file that names itself and has no successor is returned, for the caller to report the loop. */
static char *search(const string_array *folders, const char *file, const char *naming_file)
{
    struct stat naming, candidate;
    bool has_naming = naming_file && stat(naming_file, &naming) == 0;
    bool take_next = true;
    char *found = NULL;

    array_each (folder, folders) {
        char *path = path_join(*folder, file);
        bool exists = stat(path, &candidate) == 0;
        bool is_naming = exists && has_naming && candidate.st_dev == naming.st_dev &&
                         candidate.st_ino == naming.st_ino;

        if (is_naming || (exists && take_next)) {
            free(found);
            found = path;
            take_next = is_naming;
        } else {
            free(path);
        }
    }
    return found;
}

char *chain_find(const char *name, struct location named_at, struct errors *errors)
{
    string_array folders = {0};
    char *file, *path;

    if (strchr(name, '/') || text_ends(name, ".ini"))
        return path_beside(named_at.file ? named_at.file : "", name);
    file = xasprintf("%s.ini", name);
    array_push(&folders, user_folder());
    array_push(&folders, xstrdup(SYSTEM_FOLDER));
    array_push(&folders, install_path(INSTALL_CHAINS, ""));
    path = search(&folders, file, named_at.file);
    if (!path)
        errors_at(errors, named_at,
                  "no chain \"%s\" in %s, " SYSTEM_FOLDER " or %s; a file of your own is named by "
                  "its path, such as %s",
                  name, folders.items[0], array_last(&folders), file);
    string_array_finish(&folders);
    free(file);
    return path;
}
