/* A run as JUnit XML: a test case a module. */
#ifndef REPORT_JUNIT_H
#define REPORT_JUNIT_H

#include "report/overview.h"

#include <stdio.h>

void junit_write(FILE *out, const struct overview *overview);

#endif
