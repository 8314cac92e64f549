/* A run as one self-contained page: report.html, with the run's data in it. */
#ifndef REPORT_HTML_H
#define REPORT_HTML_H

#include "report/overview.h"

#include <stdio.h>

bool html_write(FILE *out, const struct overview *overview, struct errors *errors);

#endif
