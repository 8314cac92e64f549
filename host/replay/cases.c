/* Reads test cases, a line at a time. */
#include "replay/cases.h"

#include "proc/loop.h"
#include "replay/json_lines.h"

bool cases_read(const char *path, int max_attempts, test_case_handler *handler, void *data,
                struct errors *errors)
{
    size_t errors_before = errors->count;
    struct json_lines lines;
    bool opened = json_lines_open(&lines, path, errors);
    json_t *object;

    while (opened && json_lines_next(&lines, &object)) {
        struct failure_source source = {.object = object, .where = lines.where, .errors = errors};
        struct mulligan_failure *failure = object ? failure_from_json(&source, max_attempts) : NULL;
        struct test_case test_case = {
            .where = lines.where, .id = json_object_get(object, "id"), .failure = failure};

        if (failure)
            failure->replayed = true;
        if (failure && expectation_from_json(&source, &test_case.expectation))
            handler(data, &test_case);
        free(failure);
        json_decref(object);
    }
    json_lines_close(&lines);
    return errors->count == errors_before && !loop_signal();
}
