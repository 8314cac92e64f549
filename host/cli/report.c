#include "cli/records.h"
#include "report/console.h"
#include "report/html.h"
#include "report/junit.h"
#include "util/file.h"
#include "util/text.h"

#include <string.h>

static int write_report(const struct overview *overview, const struct arguments *arguments,
                        struct errors *errors)
{
    const char *path =
        arguments->output && strcmp(arguments->output, "-") != 0 ? arguments->output : NULL;
    FILE *out = path ? fopen(path, "we") : stdout;
    bool ok = true;

    if (!out) {
        errors_add(errors, "mulligan: cannot write %s: %m", path);
        return EXIT_USAGE;
    }
    if (arguments->junit)
        junit_write(out, overview);
    else
        ok = html_write(out, overview, errors);
    if (path && (ferror(out) | fclose(out)))
        ok = errors_add(errors, "mulligan: cannot write %s: %m", path);
    return ok ? EXIT_OK : EXIT_HOST;
}

static int report_main(const struct arguments *arguments, struct errors *errors)
{
    struct records records;
    int status;

    if (!arguments->output && !arguments->junit && is_terminal(stdout)) {
        errors_add(errors, "mulligan: report writes a web page; name its file with -o");
        return EXIT_USAGE;
    }
    if (arguments->output && (text_ends(arguments->output, ".ini") ||
                              strstr(path_base(arguments->output), LEDGER_NAME))) {
        errors_add(errors,
                   "mulligan: -o would overwrite %s with the report; a plan is named with -f",
                   arguments->output);
        return EXIT_USAGE;
    }
    status = records_open_run(&records, arguments, errors);
    if (status == EXIT_OK)
        status = write_report(&records.overview, arguments, errors);
    return records_close(&records, status, errors);
}

const struct command report_command = {
    "report",
    "",
    0,
    0,
    "write a run as a web page or as JUnit XML",
    "Writes one self-contained HTML file: a timeline of attempts and waits, the graph by status, "
    "and\n"
    "each failure with its trail.",
    (const struct option_spec[]){
        LEDGER_OPTIONS,
        RUN_OPTION("the run to report (the latest)"),
        {OPTION("output", KEY_TEXT, output, 0), 'o', "FILE", "where to write (stdout)"},
        FLAG("junit", 0, junit, "write JUnit XML instead"),
        {{0}}},
    report_main};
