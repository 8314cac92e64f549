/* Follows each symlink one step. A link to a link is among the outputs of its own maker. */
#include "reuse/links.h"

#include "util/path.h"
#include "util/tree_walk.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* With all but its last name resolved. NULL if its folder is missing. */
static char *place_of(const char *path)
{
    char *plain = xstrdup(path), *folder, *place = NULL;

    for (size_t length = strlen(plain); length > 1 && plain[length - 1] == '/'; length--)
        plain[length - 1] = '\0';
    folder = path_real_folder(plain);
    if (folder) {
        place = path_join(folder, path_base(plain));
        path_normalize(place);
    }
    free(folder);
    free(plain);
    return place;
}

static void note_link(struct reuse *reuse, const struct tree_walk *walk)
{
    char text[PATH_MAX] = "", *target, *place;

    if (readlinkat(walk->fd, walk->relative, text, sizeof text - 1) < 0)
        return;
    target = path_beside(walk->path.data, text);
    place = place_of(target);
    for (char *end; place && *place && table_find(&reuse->linked, place) == NOWHERE; *end = '\0') {
        table_add(&reuse->linked, arena_strdup(&reuse->arena, place), 0);
        end = strrchr(place, '/');
    }
    free(place);
    free(target);
}

static void note_tree(struct reuse *reuse, const char *path)
{
    struct tree_walk walk;
    struct stat info;

    tree_walk_init(&walk, path);
    for (enum tree_step step = TREE_ENTRY; step != TREE_END; step = tree_walk_next(&walk)) {
        if (step == TREE_LEAVE || fstatat(walk.fd, walk.relative, &info, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (S_ISDIR(info.st_mode))
            tree_walk_enter(&walk);
        else if (S_ISLNK(info.st_mode))
            note_link(reuse, &walk);
    }
    tree_walk_finish(&walk);
}

void links_note(struct reuse *reuse, const struct module *module)
{
    array_each (output, &module->outputs)
        note_tree(reuse, *output);
}

bool links_lead_to(const struct reuse *reuse, const char *path)
{
    char *place = reuse->linked.count ? place_of(path) : NULL;
    bool leads = place && table_find(&reuse->linked, place) != NOWHERE;

    free(place);
    return leads;
}
