/* Puts a page together, and writes its data as JSON lines. Each line's "row" says what it is. */
#include "report/html.h"

#include "proc/install.h"
#include "report/groups.h"
#include "report/json.h"
#include "report/wording.h"
#include "util/file.h"
#include "util/table.h"

#include <string.h>

#define PART_MAX (1 << 20)
#define TAIL_LINES 20
#define TAIL_BYTES 4096

/* Inside a script element, "<" is all that the HTML parser could take for markup. */
static int write_escaped(const char *text, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(text[i], out);
    }
    return ferror(out) ? -1 : 0;
}

/* Releases the row. What is null is left out. */
static void write_row(FILE *out, const char *kind, json_t *row)
{
    const char *key;
    json_t *value;
    void *next;

    json_set(row, "row", json_string(kind));
    json_object_foreach_safe (row, next, key, value)
        if (json_is_null(value))
            json_object_del(row, key);
    json_dump_callback(row, write_escaped, out, JSON_COMPACT);
    fputc('\n', out);
    json_decref(row);
}

static json_t *json_tail(const char *tail)
{
    const char *lines = last_lines(tail, TAIL_LINES);

    if (strlen(lines) > TAIL_BYTES)
        lines += strlen(lines) - TAIL_BYTES;
    while ((*lines & 0xc0) == 0x80)
        lines++;
    return json_optional_text(lines);
}

static json_t *run_row(const struct run_record *run)
{
    json_t *row = json_object();

    json_set(row, "run", json_integer(run->id));
    json_set(row, "status", json_string(status_names[run->status]));
    json_set(row, "subject", json_text(run->subject));
    json_set(row, "title", json_optional_text(run->title));
    json_set(row, "label", json_text(run->label));
    json_set(row, "started_ms", json_integer(run->started_ms));
    json_set(row, "ended_ms", json_optional(run->ended_ms));
    return row;
}

static json_t *attempt_row(struct ledger *ledger, const struct attempt_record *attempt)
{
    json_t *row = json_attempt(ledger, attempt), *answer;
    size_t index;

    json_array_foreach (json_object_get(row, "trail"), index, answer)
        json_object_del(answer, "sha256");
    if (attempt->status == STATUS_FAILED) {
        json_set(row, "ending", json_string(word_ending(&attempt->facts).text));
        json_set(row, "signature", json_optional_text(attempt->facts.signature));
    }
    if (attempt->judged)
        json_set(row, "retry", json_string(word_next_step(attempt).text));
    return row;
}

static void set_tail(json_t *row, struct ledger *ledger, struct attempt_record *attempt)
{
    ledger_read_evidence(ledger, attempt);
    json_set(row, "tail", json_tail(telling_tail(&attempt->facts)));
}

static json_t *json_places(const uint32_t *places, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(places[i]));
    return list;
}

static json_t *node_row(const struct overview *overview, const struct module_view *module)
{
    json_t *row = json_module(overview, module);

    json_set(row, "kind", json_string(node_kind_names[module->kind]));
    json_set(row, "family", json_text(module->family));
    json_set(row, "needs", json_places(module->needs.items, module->needs.count));
    json_set(row, "description", json_optional_text(module->description));
    if (!module_is_join(module) && module->status != STATUS_SUCCESS) {
        char *note = module_word_note(overview, module);

        json_set(row, "note", json_optional_text(note));
        free(note);
    }
    return row;
}

static void write_attempts(FILE *out, const struct overview *overview)
{
    struct cursor cursor = ledger_attempts(overview->ledger, overview->run.id, BY_MODULE);
    struct attempt_record attempt;

    while (ledger_next_attempt(&cursor, &attempt)) {
        json_t *row;

        if (!attempt.facts.attempt || attempt.module_id >= overview->modules.count)
            continue;
        row = attempt_row(overview->ledger, &attempt);
        json_set(row, "place", json_integer(overview->places[attempt.module_id]));
        if (attempt.status == STATUS_FAILED)
            set_tail(row, overview->ledger, &attempt);
        write_row(out, "attempt", row);
    }
}

static void write_groups(FILE *out, const struct overview *overview, enum status status)
{
    group_array groups = groups_of(overview, status);

    array_each (group, &groups) {
        json_t *row = json_object();

        json_set(row, "members", json_places(group->members.items, group->members.count));
        write_row(out, "group", row);
    }
    groups_finish(&groups);
}

static void write_notes(FILE *out, const struct overview *overview)
{
    struct cursor cursor = ledger_left_out(overview->ledger, overview->run.id);
    const char *module, *member, *message;
    int64_t at_ms;

    while (ledger_next_left_out(&cursor, &module, &member))
        write_row(out, "left_out",
                  json_pack("{so so}", "module", json_text(module), "member", json_text(member)));
    cursor = ledger_notices(overview->ledger, overview->run.id);
    while (ledger_next_notice(&cursor, &at_ms, &message))
        write_row(out, "notice",
                  json_pack("{sI so}", "at_ms", (json_int_t)at_ms, "message", json_text(message)));
}

static void write_run(FILE *out, const struct overview *overview)
{
    write_row(out, "run", run_row(&overview->run));
    array_each (module, &overview->modules)
        write_row(out, "node", node_row(overview, module));
    write_attempts(out, overview);
    write_groups(out, overview, STATUS_FAILED);
    write_groups(out, overview, STATUS_SUCCESS);
    write_notes(out, overview);
    write_row(out, "outages", json_pack("{so}", "all", json_outages(overview)));
}

/* Newest first. Of the failures that a command has in common, only the latest brings its output. */
static void write_commands(FILE *out, struct ledger *ledger)
{
    struct cursor runs = ledger_runs(ledger, INT64_MAX);
    struct attempt_record attempt;
    struct run_record run;
    struct table seen = {0};
    string_array keys = {0};

    while (ledger_next_run(&runs, &run)) {
        struct cursor attempts = ledger_attempts(ledger, run.id, BY_MODULE);

        write_row(out, "run", run_row(&run));
        while (ledger_next_attempt(&attempts, &attempt)) {
            const struct mulligan_failure *facts = &attempt.facts;
            json_t *row = attempt_row(ledger, &attempt);

            if (attempt.status == STATUS_FAILED) {
                size_t index = keys.count;
                const char *error = *facts->signature ? facts->signature : facts->error_message;
                uint32_t first;

                array_push(&keys, xasprintf("%s\n%s\n%d\n%s", run.title, facts->module,
                                            attempt.verdict.decision.outcome, error));
                first = table_add(&seen, keys.items[index], index);
                json_set(row, "group", json_integer(first));
                if (first == index)
                    set_tail(row, ledger, &attempt);
            }
            write_row(out, "attempt", row);
        }
    }
    table_finish(&seen);
    string_array_finish(&keys);
}

static bool read_part(const char *name, struct buf *text, struct errors *errors)
{
    char *path = install_path(INSTALL_PRIVATE, name);
    bool ok = file_read(path, PART_MAX, text);

    if (!ok)
        errors_add(errors, "mulligan: cannot read the page's part %s: %m", path);
    free(path);
    return ok;
}

/* report.html ends in the opening of the data's element. The rest of the page follows the data. */
static bool begin_page(FILE *out, const char *script_name, struct buf *script,
                       struct errors *errors)
{
    struct buf head = {0};
    bool ok = read_part("report.html", &head, errors) && read_part(script_name, script, errors);

    if (ok)
        fputs(buf_text(&head), out);
    buf_finish(&head);
    return ok;
}

static void end_page(FILE *out, struct buf *script)
{
    fprintf(out, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", buf_text(script));
    buf_finish(script);
}

bool html_write_run(FILE *out, const struct overview *overview, struct errors *errors)
{
    struct buf script = {0};

    if (!begin_page(out, "report_run.js", &script, errors))
        return false;
    write_run(out, overview);
    end_page(out, &script);
    return true;
}

bool html_write_commands(FILE *out, struct ledger *ledger, struct errors *errors)
{
    struct buf script = {0};

    if (!begin_page(out, "report_commands.js", &script, errors))
        return false;
    write_commands(out, ledger);
    end_page(out, &script);
    return true;
}
