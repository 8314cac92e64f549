/* The part of a summary that says which servers were down or busy. */
#ifndef REPORT_OUTAGE_SUMMARY_H
#define REPORT_OUTAGE_SUMMARY_H

#include "report/overview.h"

#include <stdio.h>

/* Prints nothing if there were none. */
void outage_summary_print(FILE *out, const struct overview *overview);

#endif
