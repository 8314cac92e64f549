/* Builds the failures and the history that plugin check puts to every plugin. */
#include "plugin/samples.h"

#include "types/failure.h"
#include "util/buf.h"

#include <signal.h>
#include <string.h>

#define HISTORY_LENGTH 50

static void add(struct samples *samples, const char *what, struct mulligan_failure failure)
{
    failure.replayed = 1;
    array_push(&samples->all, (struct sample){.what = what, .failure = failure_copy(&failure)});
}

static struct mulligan_failure ordinary(int exit_code, const char *type, const char *message)
{
    struct mulligan_failure failure = failure_blank();

    failure.module = "fetch";
    failure.command = "./fetch.sh";
    failure.exit_code = exit_code;
    failure.error_type = type;
    failure.error_message = failure.stderr_tail = message;
    failure.error_types = type;
    failure.signature = message;
    failure.folder = "/srv/job";
    failure.max_attempts = 4;
    failure.duration_ms = 1200;
    failure.seed = 1;
    failure.ended_ms = 1700000000000;
    return failure;
}

static void add_full_tail(struct samples *samples, const char *what, const char *piece)
{
    struct mulligan_failure failure = ordinary(1, "", "");
    struct buf tail = {0};

    while (tail.length + strlen(piece) <= MULLIGAN_TAIL_MAX)
        buf_puts(&tail, piece);
    failure.error_message = failure.command = failure.stdout_tail = failure.stderr_tail =
        buf_text(&tail);
    add(samples, what, failure);
    buf_finish(&tail);
}

static void add_kinds(struct samples *samples)
{
    static const char *const names[] = {[MULLIGAN_KIND_SIGNAL] = "a death by signal",
                                        [MULLIGAN_KIND_TIMEOUT] = "a time-out",
                                        [MULLIGAN_KIND_MEMORY] = "an out-of-memory kill",
                                        [MULLIGAN_KIND_SPAWN] = "a failed spawn",
                                        [MULLIGAN_KIND_VALIDATION] = "a failed validation",
                                        [MULLIGAN_KIND_LOST] = "a lost job",
                                        "a failure of a kind that a later ABI may add"};

    for (int kind = MULLIGAN_KIND_SIGNAL; kind < (int)LENGTH(names); kind++) {
        struct mulligan_failure failure = ordinary(MULLIGAN_UNSET, "", "it ended");

        failure.kind = kind > MULLIGAN_KIND_LOST ? 1000000 : kind;
        failure.signal = kind <= MULLIGAN_KIND_MEMORY ? SIGKILL : 0;
        failure.memory_mb = 1024;
        failure.timeout_ms = 60000;
        add(samples, names[kind], failure);
    }
}

void samples_init(struct samples *samples)
{
    struct mulligan_failure huge = ordinary(255, "MemoryError", "MemoryError");
    struct mulligan_failure http =
        ordinary(22, "", "curl: (22) The requested URL returned error: 503");

    *samples = (struct samples){0};
    add(samples, "an ordinary failure", ordinary(1, "", "something went wrong"));
    add(samples, "an exit status of 75", ordinary(75, "", "try again later"));
    http.http_status = 503;
    http.retry_after_ms = 30000;
    add(samples, "an HTTP error", http);
    add(samples, "an exception",
        ordinary(1, "ConnectionRefusedError", "[Errno 111] Connection refused"));
    add(samples, "a failure with empty strings", failure_blank());
    add(samples, "a message full of % and quotes",
        ordinary(2, "%s", "%s%s%n%999999d \"'\\ $(x) `y`"));
    add_full_tail(samples, "full tails without a line end", "x");
    add_full_tail(samples, "full tails of line ends", "\n");
    add_full_tail(samples, "full tails of multi-byte characters", "\xe6\x97\xa5\xf0\x9f\x94\x81");
    add_kinds(samples);
    huge.attempt = huge.max_attempts = INT32_MAX;
    huge.duration_ms = huge.peak_memory_mb = huge.memory_mb = huge.timeout_ms = (int64_t)1 << 40;
    huge.retry_after_ms = huge.spent_ms = (int64_t)1 << 40;
    huge.oom_kills = INT32_MAX;
    huge.seed = UINT64_MAX;
    add(samples, "a huge attempt number and huge limits", huge);

    for (size_t i = 0; i < HISTORY_LENGTH; i++) {
        struct mulligan_attempt entry =
            history_entry(samples->all.items[i % 5].failure, (int)(i % 3), i % 3 == MULLIGAN_RETRY);

        if (i % 4 == 3)
            entry = (struct mulligan_attempt){.module = "other", .attempt = 1};
        history_add(&samples->history, &entry);
    }
}

void samples_finish(struct samples *samples)
{
    array_each (sample, &samples->all)
        free(sample->failure);
    free(samples->all.items);
    history_finish(&samples->history);
}
