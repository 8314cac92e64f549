/* Compares a module's sources before and after an attempt. */
#include "reuse/changes.h"

#define ANNOUNCED_MAX 10

static bool has_lost_files(const struct tree_digest *before, const struct tree_digest *after)
{
    /* A scan that failed half way says nothing of the files that it did not reach. */
    if (after->status == SCAN_FAILED)
        return false;
    array_each (file, &before->files)
        if (!tree_digest_find(&after->files, file->path))
            return true;
    return false;
}

static bool was_written(const struct tree_digest *before, const struct tree_digest *after)
{
    if (before->status != SCAN_OK || after->status != SCAN_OK)
        return before->status != after->status;
    return before->times != after->times || !digest_equal(before->content, after->content);
}

/* A command may write its own script anew each time. With the same bytes, that counts only once. */
static bool spoils_result(const struct snapshot *snapshot, const struct tree_digest *before,
                          const struct tree_digest *after)
{
    const struct module_record *record = reuse_result(snapshot->reuse, snapshot->id)->record;

    if (before->status != SCAN_OK || after->status != SCAN_OK || !was_written(before, after))
        return false;
    if (!digest_equal(before->content, after->content))
        return true;
    return records_state(record).success != SUCCESS_UNSTEADY;
}

struct source_changes changes_find(const tracked_path_array *before, const struct snapshot *after)
{
    struct source_changes changes = {0};

    for (size_t i = 0; i < before->count; i++) {
        const struct tree_digest *old = &before->items[i].tree,
                                 *new = &after->sources.items[i].tree;

        if (before->items[i].kind == PART_INPUT) {
            changes.inputs_vanished |= has_lost_files(old, new);
            changes.inputs_changed |= was_written(old, new);
        } else {
            changes.named_vanished |= has_lost_files(old, new);
        }
        if (before->items[i].kind == PART_PATTERN)
            changes.matches_vanished |= has_lost_files(old, new);
        if (before->items[i].kind == PART_CODE)
            changes.inputs_changed |= spoils_result(after, old, new);
    }
    return changes;
}

static void leave_out(const struct snapshot *snapshot, const char *path, part_array *parts)
{
    struct reuse *reuse = snapshot->reuse;

    parts_add(parts, PART_LEFT_OUT, path, (struct digest){0});
    if (reuse->announced.count >= ANNOUNCED_MAX || table_find(&reuse->announced, path) != NOWHERE)
        return;
    table_add(&reuse->announced, arena_strdup(&reuse->arena, path), 0);
    reuse_notice(reuse,
                 "%s changed while %s ran, so it does not count as its input; list it under "
                 "outputs, updates or ignore",
                 path, plan_module(reuse->plan, snapshot->id)->shown_name);
}

/* Returns the pattern's content without the files that were written. */
static struct digest leave_out_matches(const struct snapshot *snapshot,
                                       const struct tree_digest *before,
                                       const struct tree_digest *after, part_array *parts)
{
    struct digest content = {0};

    array_each (file, &after->files) {
        const struct file_digest *old = tree_digest_find(&before->files, file->path);

        if (old && old->times == file->times && digest_equal(old->content, file->content))
            content = digest_sum(content, tree_digest_of_match(file));
        else
            leave_out(snapshot, file->name, parts);
    }
    return content;
}

void changes_add_parts(const tracked_path_array *before, const struct snapshot *after,
                       part_array *parts)
{
    for (size_t i = 0; i < before->count; i++) {
        const struct tree_digest *old = &before->items[i].tree;
        struct tracked_path source = after->sources.items[i];
        struct part part;

        if (source.kind == PART_PATTERN)
            source.tree.content =
                leave_out_matches(after, old, &after->sources.items[i].tree, parts);
        if (!snapshot_source_part(&source, &part))
            continue;
        if (source.kind == PART_FILE && was_written(old, &source.tree))
            leave_out(after, source.path, parts);
        else
            array_push(parts, part);
    }
}
