/* Finds the outputs of instances that have left, and the modules that would read them. */
#include "reuse/orphans.h"

#include "plan/command_files.h"
#include "plan/family.h"
#include "plan/mentions.h"
#include "util/file.h"
#include "util/path.h"
#include "util/tree_walk.h"

#define PATHS_SHOWN 10

struct orphan_output {
    struct module_record *record;
    uint32_t family;
    char *path;
};

typedef ARRAY(struct orphan_output) orphan_output_array;

/* The family that a record's instance has left, or NOWHERE if it is no orphan. */
static uint32_t former_family(const struct reuse *reuse, const struct module_record *record)
{
    uint32_t family;

    if (record->module != NOWHERE && plan_module(reuse->plan, record->module)->enabled)
        return NOWHERE;
    family = reuse_family_of(reuse, record);
    if (family == NOWHERE || plan_module(reuse->plan, family)->kind != NODE_FAMILY)
        return NOWHERE;
    return family;
}

static string_array recorded_paths(const struct module_record *record)
{
    string_array paths = {0};
    part_array parts = {0};

    records_unpack(record, &parts);
    array_each (part, &parts)
        if (part->kind == PART_OUTPUT && !(part->flags & OUTPUT_DELETED))
            array_push(&paths, xstrdup(part->name));
    free(parts.items);
    return paths;
}

/* A path that is another module's output by now is that module's concern. */
static void drop_claimed(const struct reuse *reuse, orphan_output_array *orphans)
{
    struct table ids = {0};
    struct arena arena = {0};
    size_t count = 0;

    array_each (module, &reuse->plan->modules) {
        for (size_t i = 0; module->enabled && i < module->outputs.count; i++) {
            uint64_t id = part_id(PART_OUTPUT, module->outputs.items[i]);

            table_put(&ids, arena_copy(&arena, &id, sizeof id), sizeof id, 0);
        }
    }
    array_each (orphan, orphans) {
        uint64_t id = part_id(PART_OUTPUT, orphan->path);

        if (table_get(&ids, &id, sizeof id) == NOWHERE)
            orphans->items[count++] = *orphan;
        else
            free(orphan->path);
    }
    orphans->count = count;
    table_finish(&ids);
    arena_finish(&arena);
}

/* Those that are on disk, in the families with this setting. */
static orphan_output_array find_orphans(const struct reuse *reuse, enum orphans setting)
{
    const struct plan *plan = reuse->plan;
    orphan_output_array orphans = {0};

    if (!plan->tables.count)
        return orphans;
    for (size_t i = 0; i < reuse->records.all.count; i++) {
        struct module_record *record = reuse->records.all.items[i];
        uint32_t family = former_family(reuse, record);
        string_array paths;

        if (family == NOWHERE || plan_module(plan, family)->spec->orphans != (int)setting)
            continue;
        if (record->state.is_orphaned)
            continue;
        paths = recorded_paths(record);
        array_each (path, &paths)
            if (path_exists(*path))
                array_push(&orphans, (struct orphan_output){.record = record,
                                                            .family = family,
                                                            .path = xstrdup(*path)});
        string_array_finish(&paths);
    }
    if (orphans.count)
        drop_claimed(reuse, &orphans);
    return orphans;
}

static void finish_orphans(orphan_output_array *orphans)
{
    array_each (orphan, orphans)
        free(orphan->path);
    free(orphans->items);
}

struct intake {
    struct reuse *reuse;
    orphan_output_array orphans;
    struct path_tree tree; /* a node's producer is an index into orphans */
    struct mentions mentions;
    index_array nodes;
    ARRAY(bool *) requirers; /* by family; NULL until it is asked about */
};

static bool gathers_family(const struct module_spec *spec, const char *family)
{
    for (size_t i = 0; i < spec->gather_count; i++)
        if (strcmp(spec->gathers[i].family, family) == 0)
            return true;
    return false;
}

/* For each node: whether it gathers the family or requires it, be it through others. */
static bool *find_requirers(const struct plan *plan, uint32_t family)
{
    bool *marks = xcalloc(plan->modules.count, sizeof *marks);

    array_each (id, &plan->order) {
        const struct module *module = plan_module(plan, *id);

        marks[*id] = gathers_family(module->spec, plan_module(plan, family)->name);
        array_each (edge, &module->needs) {
            if (edge->kinds & (EDGE_REQUIRES | EDGE_MEMBER))
                marks[*id] |= marks[edge->node];
            if (edge->kinds & EDGE_REQUIRES)
                marks[*id] |= plan_section(plan, plan_module(plan, edge->node)) == family;
        }
    }
    return marks;
}

static bool requires_family(struct intake *intake, const struct module *module, uint32_t family)
{
    const struct plan *plan = intake->reuse->plan;

    while (intake->requirers.count <= family)
        array_push(&intake->requirers, NULL);
    if (!intake->requirers.items[family])
        intake->requirers.items[family] = find_requirers(plan, family);
    return intake->requirers.items[family][plan_id(plan, module)];
}

static const struct orphan_output *orphan_at(const struct intake *intake, uint32_t node)
{
    return &intake->orphans.items[intake->tree.nodes.items[node].producer];
}

/* Narrows intake->nodes to the orphans of families that the module requires. Are there any? */
static bool keep_required(struct intake *intake, const struct module *module)
{
    size_t count = 0;

    array_each (node, &intake->nodes)
        if (requires_family(intake, module, orphan_at(intake, *node)->family))
            intake->nodes.items[count++] = *node;
    intake->nodes.count = count;
    return count > 0;
}

static void add_beneath(struct intake *intake, const char *folder)
{
    path_tree_outputs_beneath(&intake->tree, path_tree_resolve(&intake->tree, folder),
                              &intake->nodes);
}

static const char *no_value(void *data, const char *name, size_t length)
{
    (void)data, (void)name, (void)length;
    return NULL;
}

static void ignore_assignment(void *data, const char *name)
{
    (void)data, (void)name;
}

static void add_if_pattern(void *data, const struct command_file *file)
{
    struct intake *intake = data;

    if (file->use == FILE_PATTERN)
        path_tree_outputs_matching(&intake->tree, file->path, &intake->nodes);
}

/* Read as a command, a script in any language still shows its patterns. */
static void add_matched_in_script(struct intake *intake, const char *path)
{
    struct command_files search = {.value_of = no_value,
                                   .found = add_if_pattern,
                                   .assigned = ignore_assignment,
                                   .data = intake};
    struct buf text = {0};

    if (!scripts_read(&intake->reuse->plan->scripts, path)->exists)
        return;
    if (file_read(path, SCRIPT_BYTES_MAX, &text))
        command_files_in_text(&search, buf_text(&text));
    buf_finish(&text);
}

/* A folder that a module only names may be anything to it, unless it requires the family. */
static const char *find_intake_of_requirer(struct intake *intake, const struct module *module)
{
    array_each (file, &intake->mentions.files) {
        if (file->is_code)
            add_matched_in_script(intake, file->path);
        else if (!file->is_pattern)
            add_beneath(intake, file->path);
        if (keep_required(intake, module))
            return file->path;
    }
    if (intake->mentions.names_own_folder)
        add_beneath(intake, ".");
    return keep_required(intake, module) ? "." : NULL;
}

/* Sets intake->nodes to the orphans that a module would read. Returns through which word. */
static const char *find_intake(struct intake *intake, const struct module *module)
{
    intake->nodes.count = 0;
    array_each (input, &module->inputs) {
        add_beneath(intake, *input);
        if (intake->nodes.count)
            return *input;
    }
    mentions_find(&intake->mentions, intake->reuse->plan, module);
    array_each (file, &intake->mentions.files) {
        if (file->is_pattern)
            path_tree_outputs_matching(&intake->tree, file->path, &intake->nodes);
        if (intake->nodes.count)
            return file->path;
    }
    if (!module->spec->requires.count && !module->spec->gather_count)
        return NULL;
    return find_intake_of_requirer(intake, module);
}

static char *word_refusal(const struct intake *intake, const char *word)
{
    const struct orphan_output *first = orphan_at(intake, intake->nodes.items[0]);
    const char *family = plan_module(intake->reuse->plan, first->family)->name;
    struct buf text = {0};

    buf_printf(&text,
               "through \"%s\" it would take in the outputs of instances that have left %s: ", word,
               family);
    for (size_t i = 0; i < MIN(intake->nodes.count, PATHS_SHOWN); i++) {
        const struct orphan_output *orphan = orphan_at(intake, intake->nodes.items[i]);

        buf_printf(&text, "%s%s (%s)", i ? ", " : "", orphan->path, orphan->record->name);
    }
    if (intake->nodes.count > PATHS_SHOWN)
        buf_printf(&text, " and %zu more", intake->nodes.count - PATHS_SHOWN);
    buf_printf(&text,
               ". Use \"gather.NAME = %s\", which lists only the present instances; or in [module "
               "%s] write \"orphans = aside\" to move them away, or \"orphans = keep\" if they are "
               "meant to accumulate",
               family, family);
    return buf_take(&text);
}

bool orphans_check(struct reuse *reuse, struct errors *errors)
{
    const struct plan *plan = reuse->plan;
    struct intake intake = {.reuse = reuse, .orphans = find_orphans(reuse, ORPHANS_STOP)};
    const struct module_spec *reported = NULL;

    if (intake.orphans.count)
        path_tree_init(&intake.tree, plan->folder);
    for (uint32_t i = 0; i < intake.orphans.count; i++)
        path_tree_claim(&intake.tree, intake.orphans.items[i].path, i, 0);
    for (size_t i = 0; intake.orphans.count && i < plan->order.count; i++) {
        const struct module *module = plan_module(plan, plan->order.items[i]);
        struct module_result *result = reuse_result(reuse, plan->order.items[i]);
        const char *word;

        if (module->kind != NODE_MODULE || result->settled || result->refusal)
            continue;
        word = find_intake(&intake, module);
        if (!word)
            continue;
        result->refusal = word_refusal(&intake, word);
        if (errors && module->spec != reported)
            errors_at(errors, module_spec_at(&plan->file, module->spec, MODULE_RUN),
                      "%s cannot run: %s", module->name, result->refusal);
        reported = module->spec;
    }
    finish_orphans(&intake.orphans);
    path_tree_finish(&intake.tree);
    mentions_finish(&intake.mentions);
    free(intake.nodes.items);
    array_each (marks, &intake.requirers)
        free(*marks);
    free(intake.requirers.items);
    return !reported;
}

void orphans_set_aside(struct reuse *reuse)
{
    orphan_output_array orphans = {0};

    if (!reuse->options.is_dry)
        orphans = find_orphans(reuse, ORPHANS_ASIDE);
    array_each (orphan, &orphans) {
        int64_t bytes = tree_size(orphan->path);

        if (!aside_put(&reuse->aside, SHELF_ORPHANS, orphan->path)) {
            reuse_notice(reuse, "cannot move the output %s of %s aside: %m", orphan->path,
                         orphan->record->name);
            continue;
        }
        reuse->report.orphaned++;
        reuse->report.bytes += bytes;
        record_state_change(&orphan->record->state, RECORD_ORPHANED);
        records_write(&reuse->records, orphan->record);
    }
    finish_orphans(&orphans);
}

void orphans_welcome_back(struct reuse *reuse, uint32_t id)
{
    struct module_record *record = reuse_result(reuse, id)->record;

    if (!record || !record->state.is_orphaned || reuse->options.is_dry)
        return;
    array_each (output, &plan_module(reuse->plan, id)->outputs)
        if (aside_put_back(&reuse->aside, SHELF_ORPHANS, *output))
            reuse->report.bytes -= tree_size(*output);
    record_state_change(&record->state, RECORD_WELCOMED_BACK);
    records_write(&reuse->records, record);
    reuse_files_changed(reuse);
}

bool orphans_would_put_back(const struct reuse *reuse, uint32_t id, const char *output)
{
    return reuse_result(reuse, id)->record->state.is_orphaned &&
           aside_has(&reuse->aside, SHELF_ORPHANS, output);
}
