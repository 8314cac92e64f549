#include "cli/records.h"
#include "report/story.h"
#include "report/wording.h"

#include <inttypes.h>

static void explain(const struct records *records, const struct module_view *module)
{
    const struct overview *overview = &records->overview;
    int64_t run = overview->run.id;

    print_styled(stdout, STRONG, "%s", module->name);
    print(stdout, " in run %" PRId64 ": ", run);
    print_styled(stdout, status_style(module->status), "%s%s\n", status_names[module->status],
                 module->reused             ? " (reused)"
                 : module_recovered(module) ? " (recovered)"
                                            : "");
    print_indented(stdout, "", module->description);
    if (module->status == STATUS_BLOCKED) {
        char *blockers = overview_word_blockers(overview, module);

        print(stdout, "It is blocked because it needs %s, which did not succeed.\n", blockers);
        free(blockers);
        return;
    }
    if (module->reused) {
        run = ledger_last_run_of(overview->ledger, module->name, run - 1);
        print(stdout,
              "It was reused because its command, inputs, prerequisites and outputs are as they\n"
              "were when it succeeded in run %" PRId64 ". In that run:\n\n",
              run);
    } else if (module->status == STATUS_PENDING && !module->attempts) {
        print(stdout, "It %s started.\n",
              overview->run.status == STATUS_RUNNING ? "has not yet" : "was never");
    }
    story_print(stdout, overview->ledger, run, module->name, records->state.shown);
}

static int explain_main(const struct arguments *arguments, struct errors *errors)
{
    struct records records;
    int status = records_open_run(&records, arguments, errors);
    const struct module_view *module =
        status == EXIT_OK ? records_find_module(&records, arguments, errors) : NULL;

    if (module)
        explain(&records, module);
    return records_close(&records, module || status != EXIT_OK ? status : EXIT_USAGE, errors);
}

const struct command explain_command = {
    "explain",
    "[MODULE]",
    0,
    1,
    "tell one module's story",
    "Says why a module ran, was reused or was blocked, and for each attempt its error, what every\n"
    "policy said and how long it took, and the delay.",
    (const struct option_spec[]){
        LEDGER_OPTIONS, RUN_OPTION("the run to look in (the latest that has it)"), {{0}}},
    explain_main};
