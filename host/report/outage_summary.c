/* Lists a run's outages, oldest first. */
#include "report/outage_summary.h"

#include "ledger/outages.h"
#include "report/console.h"
#include "util/format.h"

#define OUTAGES_SHOWN 10

static void print_outage(FILE *out, const struct run_record *run,
                         const struct outage_record *outage)
{
    const char *how = outage->condition == MULLIGAN_SERVER_DOWN ? "down" : "paced";
    struct short_text began = format_time(outage->began_ms);

    if (outage->ended_ms != MULLIGAN_UNSET)
        print(out, "  %s was %s for %s, from %s\n", outage->server, how,
              format_duration(outage->ended_ms - outage->began_ms).text, began.text);
    else if (run->status == STATUS_RUNNING)
        print(out, "  %s has been %s since %s\n", outage->server, how, began.text);
    else
        print(out, "  %s was %s from %s to the end of the run\n", outage->server, how, began.text);
}

void outage_summary_print(FILE *out, const struct overview *overview)
{
    struct cursor cursor = ledger_outages(overview->ledger, overview->run.id);
    struct outage_record outage;
    size_t count = 0;

    while (ledger_next_outage(&cursor, &outage)) {
        if (!count)
            print_styled(out, CAUTION, "\nOutages:\n");
        if (count++ < OUTAGES_SHOWN)
            print_outage(out, &overview->run, &outage);
    }
    if (count > OUTAGES_SHOWN)
        print(out, "  and %zu more; \"mulligan status --json\" lists them\n",
              count - OUTAGES_SHOWN);
}
