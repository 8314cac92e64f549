/* The JSON that the commands write. */
#ifndef REPORT_JSON_H
#define REPORT_JSON_H

#include "ledger/outages.h"
#include "report/overview.h"

#include <jansson.h>
#include <stdio.h>

/* Hands the value over to the object. */
void json_set(json_t *object, const char *key, json_t *value);
/* Any text, cleaned if it is not UTF-8. */
json_t *json_text(const char *text);
/* null for MULLIGAN_UNSET; null for "". */
json_t *json_optional(int64_t number);
json_t *json_optional_text(const char *text);
/* Writes a value and a line end, and releases the value. */
void json_write_line(FILE *out, json_t *value);

/* "down", "busy" or null. */
json_t *json_condition(int condition);
/* The action, the reason, and all else that a decision can set. */
json_t *json_verdict(const struct verdict *verdict);
json_t *json_answer(const struct answer *answer);
/* The parts of an attempt's line, which its events share. The verdict is without its trail. */
void json_set_ending(json_t *object, const struct attempt_record *attempt);
void json_set_place(json_t *object, const struct attempt_record *attempt);
void json_set_verdict(json_t *object, const struct attempt_record *attempt);
void json_set_outage(json_t *object, const struct outage_record *outage);
json_t *json_outages(const struct overview *overview);
json_t *json_attempt(struct ledger *ledger, const struct attempt_record *attempt);
json_t *json_module(const struct overview *overview, const struct module_view *module);

/* What run --json and status --json print, a module at a time. */
void json_write_run(FILE *out, const struct overview *overview);

#endif
