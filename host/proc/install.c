/* Finds the product's own files from the place of the running program. */
#include "proc/install.h"

#include "build.h"
#include "util/path.h"

#include <limits.h>
#include <unistd.h>

char *install_path(enum install_part part, const char *name)
{
    static const char *const built[] = {".", "plugins", "conf", "sdk/template"};
    static const char *const installed[] = {BIN_TO_PRIVATE, BIN_TO_PRIVATE "/plugins",
                                            BIN_TO_DATA "/chains", BIN_TO_DATA "/template"};
    static char program[PATH_MAX];
    static bool in_build_tree;
    static char *folders[LENGTH(built)];
    char *path;

    if (!*program && readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
        path = path_beside(program, "mulligan-worker");
        in_build_tree = access(path, F_OK) == 0;
        free(path);
    }
    if (!folders[part]) {
        path = path_beside(program, in_build_tree ? built[part] : installed[part]);
        folders[part] = realpath(path, NULL);
        if (folders[part])
            free(path);
        else
            folders[part] = path;
    }
    return path_join(folders[part], name);
}
