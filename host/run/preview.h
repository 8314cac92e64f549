/* What a run would do, without doing it. */
#ifndef RUN_PREVIEW_H
#define RUN_PREVIEW_H

#include "run/project.h"
#include "run/run.h"

enum forecast { FORECAST_RUN, FORECAST_MAYBE, FORECAST_REUSE, FORECAST_HOLD, FORECAST_BLOCK };

extern const char *const forecast_names[];

struct prospect {
    uint32_t module;
    int wave; /* from 1: the modules of a wave need only those of earlier ones */
    enum forecast forecast;
    const char *why;
};

struct preview {
    ARRAY(struct prospect) prospects; /* by wave, then in plan order */
    struct arena text;
};

/* The project's state must be open for reading, and its folder entered. */
void preview_make(struct preview *preview, struct project *project,
                  const struct run_options *options);
void preview_finish(struct preview *preview);

#endif
