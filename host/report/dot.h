/* A plan's graph for Graphviz. */
#ifndef REPORT_DOT_H
#define REPORT_DOT_H

#include "plan/plan.h"

#include <stdio.h>

void dot_write(FILE *out, const struct plan *plan);

#endif
