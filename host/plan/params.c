/* A param that nothing names is most likely misspelt, so it is an error. */
#include <string.h>

#include "plan/builder.h"
#include "util/text.h"

void params_note_named(struct builder *builder)
{
    array_each (value, &builder->mentions.values)
        if (value->source == VALUE_PARAM)
            builder->params_named[table_find(&builder->plan->file.param_names, value->name)] = true;
}

static void note_text(struct builder *builder, const char *text)
{
    for (const char *at = text; at && (at = strstr(at, "${"));) {
        uint32_t param;

        at += strlen("${");
        param = table_get(&builder->plan->file.param_names, at, text_variable_length(at));
        if (param != NOWHERE)
            builder->params_named[param] = true;
    }
}

static void note_list(struct builder *builder, const struct strings *list)
{
    array_each (item, list)
        note_text(builder, *item);
}

static void note_section(struct builder *builder, const struct module *section)
{
    const struct module_spec *spec = section->spec;

    note_text(builder, spec->foreach);
    note_text(builder, spec->pool);
    note_list(builder, &spec->requires);
    note_list(builder, &spec->after);
    note_list(builder, &spec->ignore);
    for (size_t i = 0; i < spec->late_count; i++)
        note_text(builder, spec->late_settings[i].text);
    /* Linking has passed over what is disabled or not expanded yet. */
    mentions_find(&builder->mentions, builder->plan, section);
    params_note_named(builder);
    if (section->kind == NODE_UNEXPANDED && builder->mentions.names_missing_code)
        builder->has_generated_code = true;
}

static bool are_all_named(const struct builder *builder)
{
    for (size_t i = 0; i < builder->plan->file.params.count; i++)
        if (!builder->params_named[i])
            return false;
    return true;
}

void params_check(struct builder *builder)
{
    const struct plan_file *file = &builder->plan->file;

    if (are_all_named(builder))
        return;
    array_each (param, &file->params)
        note_text(builder, param->value);
    array_each (table, &file->tables)
        note_text(builder, table->file);
    note_list(builder, &file->ignore);
    for (uint32_t id = 0; id < file->modules.count; id++)
        note_section(builder, plan_module(builder->plan, id));
    /* A script that a module has yet to write may name any of them. */
    if (builder->has_generated_code)
        return;
    for (size_t i = 0; i < file->params.count; i++)
        if (!builder->params_named[i])
            errors_at(builder->errors, plan_file_at(file, file->params.items[i].line),
                      "nothing names the param %s; a value that a program reads by itself belongs "
                      "in [context]",
                      file->params.items[i].name);
}
