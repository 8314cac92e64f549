/* Decides by the HTTP status that ended the command. */
#include <mulligan/http.h>
#include <mulligan/options.h>

#include <stdlib.h>

#define FIRST_STATUS 400
#define LAST_STATUS 599

struct http {
    bool retry[LAST_STATUS + 1], fail[LAST_STATUS + 1];
};

/* "429, 500-504, 4xx" */
static bool read_statuses(const char *text, bool *set)
{
    char item[16], *end;
    int got;

    memset(set, 0, (LAST_STATUS + 1) * sizeof *set);
    while ((got = mulligan_list_next(&text, item, sizeof item)) > 0) {
        long first = strtol(item, &end, 10), last = first;

        if (mulligan_same_word(end, "xx") && first < 10) {
            first *= 100;
            last = first + 99;
            end += 2;
        } else if (*end == '-') {
            last = strtol(end + 1, &end, 10);
        }
        if (*end || first < FIRST_STATUS || last < first || last > LAST_STATUS)
            return false;
        while (first <= last)
            set[first++] = true;
    }
    return got == 0;
}

static int open_http(const struct mulligan_setup *setup, void **state)
{
    struct http http;
    bool fail_is_given = false, retry_is_given = false;

    read_statuses("408, 425, 429, 500, 502-504", http.retry);
    read_statuses("4xx, 501", http.fail);
    for (uint32_t i = 0; i < setup->option_count; i++) {
        bool is_retry = mulligan_same_word(setup->key(setup, i), "retry");

        if (!read_statuses(setup->value(setup, i), is_retry ? http.retry : http.fail))
            return mulligan_reject_value(setup, i,
                                         "statuses from 400 to 599, such as 429, 500-504 or 5xx");
        retry_is_given |= is_retry;
        fail_is_given |= !is_retry;
    }
    /* A status in both lists is retried, unless only the operator's list of failures has it. */
    for (int status = FIRST_STATUS; fail_is_given && !retry_is_given && status <= LAST_STATUS;
         status++)
        http.retry[status] &= !http.fail[status];
    *state = malloc(sizeof http);
    if (!*state)
        return setup->reject(setup, MULLIGAN_UNSET, "out of memory");
    memcpy(*state, &http, sizeof http);
    return 0;
}

static int find_status(const struct mulligan_failure *failure)
{
    struct mulligan_clues clues;
    int status = 0;

    /* After a time-out or a kill, whatever was printed last is not what ended the command. */
    if (failure->kind != MULLIGAN_KIND_EXIT)
        return 0;
    mulligan_find_clues(failure, &clues);
    for (size_t i = 0; !status && i < clues.count; i++) {
        const struct mulligan_clue *clue = &clues.all[i];

        if (clue->behind || mulligan_says(clue, "assert*"))
            break;
        status = mulligan_http_status(clue);
    }
    return status;
}

static int evaluate(void *state, const struct mulligan_failure *failure,
                    struct mulligan_decision *decision)
{
    const struct http *http = state;
    int status = find_status(failure);

    if (http->retry[status]) {
        decision->action = MULLIGAN_RETRY;
        decision->delay_ms = mulligan_retry_after(failure);
    } else if (http->fail[status] &&
               !((status == 400 || status == 403) && mulligan_is_throttled(failure))) {
        decision->action = MULLIGAN_FAIL;
    } else {
        return 0;
    }
    snprintf(decision->reason, sizeof decision->reason, "HTTP %d", status);
    return 0;
}

MULLIGAN_POLICY(.name = "http", .version = VERSION,
                .summary = "decides by the HTTP status that ended the command",
                .options = "retry  statuses to retry (408, 425, 429, 500, 502-504)\n"
                           "fail   statuses to stop at (4xx, 501)\n",
                .open = open_http, .evaluate = evaluate, .close = free);
