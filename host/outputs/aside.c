#include "outputs/aside.h"

#include "util/file.h"
#include "util/hash.h"
#include "util/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define ELSEWHERE "elsewhere-"

static bool exists(const char *path)
{
    struct stat info;

    return lstat(path, &info) == 0;
}

static char *shelf_place(const char *store, int64_t run, const char *output)
{
    char *name = path_flatten(output);
    char *place = run == ASIDE_FAILED ? xasprintf("%s/failed/%s", store, name)
                                      : xasprintf("%s/run-%" PRId64 "/%s", store, run, name);

    free(name);
    return place;
}

static char *foreign_store(const char *state, const char *output)
{
    char *absolute = path_absolute(output);
    char *store =
        path_beside(absolute, label_printf(ASIDE_NAME "/%016" PRIx64, hash_text(0, state)).text);

    free(absolute);
    return store;
}

/* The stores are private and the plan is locked, so a name that is free stays free. */
static bool shelve(const char *store, int64_t run, const char *output)
{
    char *first = shelf_place(store, run, output), *place = xstrdup(first);
    bool ok;

    if (run == ASIDE_FAILED)
        tree_remove(place);
    for (int copy = 2; exists(place); copy++) {
        free(place);
        place = xasprintf("%s~%d", first, copy);
    }
    ok = rename(output, place) == 0 ||
         (errno == ENOENT && folder_make_parent(place, 0700) && rename(output, place) == 0);
    free(place);
    free(first);
    return ok;
}

static bool shelve_elsewhere(const char *state, int64_t run, const char *output)
{
    char *store = foreign_store(state, output);
    char *pointer = xasprintf("%s/aside/" ELSEWHERE "%016" PRIx64, state, hash_text(0, store));
    /* The pointer comes first, so that nothing is ever there that gc cannot find. */
    bool ok = folder_make_parent(pointer, 0700) &&
              (symlink(store, pointer) == 0 || errno == EEXIST) && shelve(store, run, output);

    free(pointer);
    free(store);
    return ok;
}

static bool move(const char *state, int64_t run, const char *output)
{
    char *store = path_join(state, "aside");
    bool ok =
        shelve(store, run, output) || (errno == EXDEV && shelve_elsewhere(state, run, output));

    free(store);
    return ok;
}

int aside_move(const char *state, int64_t run, const struct strings *outputs, struct errors *errors)
{
    int moved = 0;

    array_each (output, outputs) {
        struct stat info;

        if (lstat(*output, &info) != 0)
            continue;
        if (S_ISCHR(info.st_mode) || S_ISBLK(info.st_mode)) {
            errors_add(errors, "the output %s is a special file", *output);
            return -1;
        }
        /* Moving a folder rewrites its "..", which a read-only one forbids. */
        if (S_ISDIR(info.st_mode) && !(info.st_mode & S_IWUSR))
            chmod(*output, (info.st_mode & 07777) | S_IWUSR);
        if (!move(state, run, *output)) {
            errors_add(errors, "cannot move the output %s aside: %m", *output);
            return -1;
        }
        moved++;
    }
    return moved;
}

bool aside_replaces(const char *state, const struct strings *outputs)
{
    bool replaces = false;

    for (size_t i = 0; i < outputs->count && !replaces; i++) {
        char *stores[2];

        if (!exists(outputs->items[i]))
            continue;
        stores[0] = path_join(state, "aside");
        stores[1] = foreign_store(state, outputs->items[i]);
        for (size_t j = 0; j < LENGTH(stores); j++) {
            char *place = shelf_place(stores[j], ASIDE_FAILED, outputs->items[i]);

            replaces |= exists(place);
            free(place);
            free(stores[j]);
        }
    }
    return replaces;
}

string_array aside_shelves(const char *state)
{
    char *store = path_join(state, "aside");
    string_array entries = folder_list(store), shelves = {0};

    array_each (entry, &entries) {
        char *foreign;
        string_array inner;

        if (!text_starts(path_base(*entry), ELSEWHERE)) {
            array_push(&shelves, xstrdup(*entry));
            continue;
        }
        foreign = realpath(*entry, NULL);
        inner = foreign && strstr(foreign, "/" ASIDE_NAME "/") ? folder_list(foreign)
                                                               : (string_array){0};
        array_each (shelf, &inner)
            array_push(&shelves, *shelf);
        free(inner.items);
        free(foreign);
    }
    string_array_finish(&entries);
    free(store);
    return shelves;
}

void aside_tidy(const char *state)
{
    char *store = path_join(state, "aside");
    string_array entries = folder_list(store);

    array_each (entry, &entries) {
        char *foreign = text_starts(path_base(*entry), ELSEWHERE) ? realpath(*entry, NULL) : NULL;

        if (foreign && rmdir(foreign) == 0) {
            char *parent = path_folder(foreign);

            rmdir(parent);
            unlink(*entry);
            free(parent);
        }
        free(foreign);
    }
    string_array_finish(&entries);
    free(store);
}
