/* Any executable as a policy: the failure as JSON on its stdin, the decision as JSON on its stdout.
 */
#include "call.h"

#include <mulligan/options.h>

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS_MAX 64
#define HISTORY_MAX 100

struct script {
    char *argv[WORDS_MAX + 1];
    char *folder;
    struct call call;
};

__attribute__((format(printf, 2, 3))) static int complain(struct mulligan_decision *decision,
                                                          const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(decision->reason, sizeof decision->reason, format, args);
    va_end(args);
    return 1;
}

static void close_script(void *state)
{
    struct script *script = state;

    for (char **word = script->argv; *word; word++)
        free(*word);
    free(script->folder);
    free(script);
}

static bool is_program(const char *folder, int length, const char *name)
{
    char path[2 * PATH_MAX];
    struct stat info;

    snprintf(path, sizeof path, "%.*s/%s", *name == '/' ? 0 : length, folder, name);
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0 &&
           !(info.st_mode & S_IWOTH);
}

static bool can_run(const char *folder, const char *name)
{
    const char *list = getenv("PATH");

    if (strchr(name, '/'))
        return is_program(folder, (int)strlen(folder), name);
    for (const char *at = list ? list : "/usr/bin:/bin"; *(at += strspn(at, ":"));
         at += strcspn(at, ":"))
        if (is_program(at, (int)strcspn(at, ":"), name))
            return true;
    return false;
}

static int open_script(const struct mulligan_setup *setup, void **state)
{
    const char *text = setup->value(setup, 0);
    struct script *script;
    char word[PATH_MAX];
    int count = 0, got;

    if (!text)
        return setup->reject(setup, MULLIGAN_UNSET, "it needs \"command = PROGRAM [ARGUMENT...]\"");
    script = calloc(1, sizeof *script);
    if (!script)
        return setup->reject(setup, MULLIGAN_UNSET, "out of memory");
    script->folder = strdup(setup->directory);
    while ((got = mulligan_split_next(&text, '\0', word, sizeof word)) > 0 && count < WORDS_MAX &&
           (script->argv[count] = strdup(word)))
        count++;
    if (got == 0 && count && script->folder && can_run(script->folder, script->argv[0])) {
        *state = script;
        return 0;
    }
    close_script(script);
    return mulligan_reject_value(
        setup, 0,
        "an executable that not everyone may write to, in PATH or named by a path from the "
        "chain's folder such as ./policy.py, and then its arguments");
}

static json_t *optional(int64_t number, int64_t absent)
{
    return number == absent ? json_null() : json_integer(number);
}

static json_t *describe_history(const struct mulligan_history *history)
{
    json_t *list = json_array();

    for (uint64_t i = history->own_count > HISTORY_MAX ? history->own_count - HISTORY_MAX : 0;
         i < history->own_count; i++) {
        const struct mulligan_attempt *attempt = history->own_at(history, i);

        json_array_append_new(
            list, json_pack("{si ss so ss ss}", "attempt", attempt->attempt, "kind",
                            mulligan_kind_name(attempt->kind), "exit_code",
                            optional(attempt->exit_code, MULLIGAN_UNSET), "error_type",
                            attempt->error_type, "error_message", attempt->error_message));
    }
    return list;
}

static char *describe(const struct mulligan_failure *failure)
{
    /* clang-format off */
    json_t *object = json_pack(
        "{ss ss ss so so ss ss ss ss si si sI so so so so}",
        "module", failure->module,
        "command", failure->command,
        "kind", mulligan_kind_name(failure->kind),
        "exit_code", optional(failure->exit_code, MULLIGAN_UNSET),
        "signal", optional(failure->signal, 0),
        "error_type", failure->error_type,
        "error_message", failure->error_message,
        "stdout", failure->stdout_tail,
        "stderr", failure->stderr_tail,
        "attempt", failure->attempt,
        "max_attempts", failure->max_attempts,
        "duration_ms", (json_int_t)failure->duration_ms,
        "peak_memory_mb", optional(failure->peak_memory_mb, MULLIGAN_UNSET),
        "memory_mb", optional(failure->memory_mb, MULLIGAN_UNSET),
        "timeout_ms", optional(failure->timeout_ms, MULLIGAN_UNSET),
        "history", describe_history(failure->history));
    /* clang-format on */
    char *text = json_dumps(object, 0), *line = NULL;

    /* With a line end, for a script that reads lines. */
    if (text && asprintf(&line, "%s\n", text) < 0)
        line = NULL;
    free(text);
    json_decref(object);
    return line;
}

static bool read_number(const json_t *object, const char *key, int64_t *number)
{
    const json_t *value = json_object_get(object, key);

    if (!value || json_is_null(value))
        return true;
    if (!json_is_number(value) || json_number_value(value) < 0 || json_number_value(value) > 1e15)
        return false;
    *number = (int64_t)json_number_value(value);
    return true;
}

static int read_decision(const json_t *object, struct mulligan_decision *decision)
{
    const char *action = json_string_value(json_object_get(object, "action"));
    const char *reason = json_string_value(json_object_get(object, "reason"));

    if (!action || mulligan_parse_keyword(action, mulligan_action_names(), &decision->action) != 0)
        return complain(decision,
                        "expected a JSON object whose \"action\" is retry, fail or default");
    if (!read_number(object, "delay_ms", &decision->delay_ms) ||
        !read_number(object, "memory_mb", &decision->memory_mb) ||
        !read_number(object, "timeout_ms", &decision->timeout_ms))
        return complain(decision,
                        "expected delay_ms, memory_mb and timeout_ms to be null, or 0 or more");
    snprintf(decision->reason, sizeof decision->reason, "%s", reason ? reason : "");
    return 0;
}

static const char *last_line(struct call *call)
{
    const char *end;

    while (call->err_size && call->err[call->err_size - 1] == '\n')
        call->err[--call->err_size] = '\0';
    end = strrchr(call->err, '\n');
    return end ? end + 1 : call->err;
}

static int evaluate(void *state, const struct mulligan_failure *failure,
                    struct mulligan_decision *decision)
{
    struct script *script = state;
    struct call *call = &script->call;
    char *input = describe(failure);
    int status = input ? call_run(call, script->argv, script->folder, input) : ENOMEM;
    json_error_t error;
    json_t *object;

    free(input);
    if (status)
        return complain(decision, "%s: %s", script->argv[0],
                        status == EFBIG ? "it printed more than 64K" : strerror(status));
    if (call->status)
        return complain(decision, "%s %s %d%s%.500s", script->argv[0],
                        WIFEXITED(call->status) ? "exited with status" : "was killed by signal",
                        WIFEXITED(call->status) ? WEXITSTATUS(call->status)
                                                : WTERMSIG(call->status),
                        call->err_size ? ": " : "", last_line(call));
    if (!*mulligan_skip_blanks(call->out))
        return 0;
    object = json_loadb(call->out, call->out_size, 0, &error);
    status = object ? read_decision(object, decision)
                    : complain(decision, "its output is not JSON: %s", error.text);
    json_decref(object);
    return status;
}

MULLIGAN_POLICY(.name = "script", .version = VERSION, .summary = "runs any executable as a policy",
                .options =
                    "command  the program and its arguments; it runs in the chain file's folder\n",
                .open = open_script, .evaluate = evaluate, .close = close_script);
