#include "plan/places.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOT 0
#define LINKS_MAX 40 /* as the kernel */

static uint32_t add_place(struct places *places, const char *name, uint32_t parent)
{
    array_push(&places->all,
               (struct place){name, NULL, parent, NOWHERE, NOWHERE, NOWHERE, NOWHERE, NOWHERE});
    return places->all.count - 1;
}

static uint32_t child_of(struct places *places, uint32_t parent, const char *name, size_t length)
{
    char key[sizeof parent + PATH_MAX + 1], *kept;
    size_t size = sizeof parent + MIN(length, PATH_MAX);
    uint32_t index;

    memcpy(key, &parent, sizeof parent);
    memcpy(key + sizeof parent, name, size - sizeof parent);
    key[size] = '\0';
    index = table_get(&places->by_name, key, size);
    if (index != NOWHERE)
        return index;
    kept = arena_copy(&places->arena, key, size + 1);
    return table_put(&places->by_name, kept, size, add_place(places, kept + sizeof parent, parent));
}

void places_spell(const struct places *places, uint32_t index, struct buf *path)
{
    if (index == ROOT)
        return;
    places_spell(places, places->all.items[index].parent, path);
    buf_putc(path, '/');
    buf_puts(path, places->all.items[index].name);
}

static void examine(struct places *places, uint32_t index)
{
    struct place *place = &places->all.items[index];
    struct buf path = {0};
    char link[PATH_MAX];
    struct stat info;
    ssize_t length;

    place->examined = true;
    if (!places->all.items[place->parent].mode)
        return;
    places_spell(places, index, &path);
    if (lstat(buf_text(&path), &info) == 0)
        place->mode = info.st_mode;
    if (S_ISLNK(place->mode) && (length = readlink(buf_text(&path), link, sizeof link - 1)) > 0) {
        link[length] = '\0';
        place->link = arena_strdup(&places->arena, link);
    }
    buf_finish(&path);
}

static uint32_t walk(struct places *places, uint32_t at, const char *path, bool follow_last)
{
    if (*path == '/')
        at = ROOT;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        uint32_t folder = at;

        length = strcspn(path, "/");
        if (length <= 2 && strncmp(path, "..", length) == 0) {
            at = length == 2 ? places->all.items[at].parent : at;
            continue;
        }
        at = child_of(places, folder, path, length);
        if ((!path[length] && !follow_last) || places->all.items[at].maker != NOWHERE)
            continue;
        if (!places->all.items[at].examined)
            examine(places, at);
        if (places->all.items[at].link && places->links.count < LINKS_MAX) {
            array_push(&places->links, at);
            at = walk(places, folder, places->all.items[at].link, true);
        }
    }
    return at;
}

void places_init(struct places *places, const char *real_folder)
{
    *places = (struct places){0};
    add_place(places, "", ROOT);
    places->all.items[ROOT].mode = S_IFDIR;
    places->home = walk(places, ROOT, real_folder, true);
}

void places_finish(struct places *places)
{
    free(places->all.items);
    free(places->links.items);
    table_finish(&places->by_name);
    arena_finish(&places->arena);
    *places = (struct places){0};
}

uint32_t places_resolve(struct places *places, const char *path)
{
    places->links.count = 0;
    return walk(places, places->home, path, true);
}

uint32_t places_maker(const struct places *places, uint32_t place)
{
    while (place != ROOT && places->all.items[place].maker == NOWHERE)
        place = places->all.items[place].parent;
    return places->all.items[place].maker;
}

/* Enters a place that was on no output's way before, and the folders above it, into the lists. */
static void list_upward(struct places *places, uint32_t index, uint32_t module)
{
    for (bool listed = false; index != ROOT && !listed;) {
        struct place *place = &places->all.items[index],
                     *parent = &places->all.items[place->parent];

        place->sibling = parent->child;
        parent->child = index;
        listed = parent->holds != NOWHERE;
        if (!listed)
            parent->holds = module;
        index = place->parent;
    }
}

uint32_t places_claim(struct places *places, const char *path, uint32_t module)
{
    uint32_t index, rival;

    places->links.count = 0;
    index = walk(places, places->home, path, false);
    rival = places_maker(places, index);
    if (rival == NOWHERE)
        rival = places->all.items[index].holds;
    if (rival != NOWHERE)
        return rival;
    places->all.items[index].maker = module;
    list_upward(places, index, module);
    /* Moving such a symlink aside would take this output with it. */
    array_each (link, &places->links) {
        if (places->all.items[*link].holds == NOWHERE && *link != index) {
            places->all.items[*link].holds = module;
            list_upward(places, *link, module);
        }
    }
    return NOWHERE;
}

void places_makers_beneath(const struct places *places, uint32_t place, index_array *makers)
{
    for (uint32_t at = places->all.items[place].child; at != NOWHERE;
         at = places->all.items[at].sibling) {
        if (places->all.items[at].maker != NOWHERE)
            array_push(makers, places->all.items[at].maker);
        else
            places_makers_beneath(places, at, makers);
    }
}
