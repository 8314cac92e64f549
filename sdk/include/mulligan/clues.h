/*
 * Header-only help for policies that read a command's output: the lines that bear on the error
 * that ended it, most telling first.
 *
 *     struct mulligan_clues clues;
 *
 *     mulligan_find_clues(failure, &clues);
 *     for (size_t i = 0; i < clues.count; i++)
 *         if (mulligan_says(&clues.all[i], "quota * exceeded"))
 *             ...
 *
 * Left out are stack frames, quoted source, option lists, warnings that the program survived, and
 * errors from before the last one. Left out of each line are paths, hosts, options and quoted
 * names.
 */
#ifndef MULLIGAN_CLUES_H
#define MULLIGAN_CLUES_H

#include <mulligan/policy.h>

#include <stdbool.h>
#include <string.h>

#define MULLIGAN_CLUES_MAX 24

enum mulligan_role {
    MULLIGAN_ROLE_OTHER,
    MULLIGAN_ROLE_ERROR,
    MULLIGAN_ROLE_RELAY,   /* only says that something before it failed, as make does */
    MULLIGAN_ROLE_SYMPTOM, /* an error that a failed download would cause too, as in tar's */
    MULLIGAN_ROLE_NOTICE   /* a warning; it is a clue only where it explains a symptom */
};

struct mulligan_clue {
    char text[768]; /* in lower case, with single blanks */
    enum mulligan_role role;
    bool behind;         /* an error line follows it, which it may or may not explain */
    uint64_t pairs_[16]; /* which pairs of bytes the text has, to dismiss most phrases at once */
};

struct mulligan_clues {
    size_t count;
    struct mulligan_clue all[MULLIGAN_CLUES_MAX];
};

static inline bool mulligan_is_word_byte_(char byte)
{
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || (byte >= '0' && byte <= '9') ||
           byte == '_';
}

static inline unsigned mulligan_pair_(const char *at)
{
    return ((unsigned char)at[0] * 37U + (unsigned char)at[1]) % 1024;
}

/* Matches a phrase at one place. */
static inline bool mulligan_match_(const char *text, const char *phrase)
{
    for (; *phrase && *phrase != '*' && *phrase != '$'; text++, phrase++)
        if (*text != *phrase)
            return false;
    if (*phrase == '$')
        return !text[strspn(text, ".! ")];
    if (!*phrase)
        return !mulligan_is_word_byte_(phrase[-1]) ||
               !(mulligan_is_word_byte_(*text) ||
                 ((*text == '-' || *text == '.') && (text[1] | 0x20) >= 'a' &&
                  (text[1] | 0x20) <= 'z'));
    for (phrase++; *phrase && (text = strchr(text, *phrase)); text++)
        if (mulligan_match_(text, phrase))
            return true;
    return !*phrase;
}

/*
 * Whether a clue holds a phrase, given in lower case, as whole words. "*" stands for any text, so
 * "*timeouterror" matches the end of a name. "^" first and "$" last tie it to an end of the line.
 */
static inline bool mulligan_says(const struct mulligan_clue *clue, const char *phrase)
{
    bool anywhere = *phrase == '*';

    if (*phrase == '^')
        return mulligan_match_(clue->text, phrase + 1);
    phrase += anywhere;
    for (const char *at = phrase; at[0] && at[1] && at[1] != '*' && at[1] != '$'; at++)
        if (!(clue->pairs_[mulligan_pair_(at) / 64] >> mulligan_pair_(at) % 64 & 1))
            return false;
    for (const char *at = clue->text; *phrase && (at = strchr(at, *phrase)); at++)
        if ((anywhere || at == clue->text || !mulligan_is_word_byte_(*at) ||
             !(mulligan_is_word_byte_(at[-1]) || at[-1] == '-')) &&
            mulligan_match_(at, phrase))
            return true;
    return false;
}

/* The first of a NULL-terminated list of phrases that a clue holds, or NULL. */
static inline const char *mulligan_says_any(const struct mulligan_clue *clue,
                                            const char *const *phrases)
{
    while (*phrases && !mulligan_says(clue, *phrases))
        phrases++;
    return *phrases;
}

/* The bytes of a path, URL, host, option or quoted name at the start of a word; else 0. */
static inline size_t mulligan_name_size_(const char *at, const char *end, bool first)
{
    bool quoted = *at == '\'' || *at == '"' || *at == '`', slash = false, lower = false,
         upper = false;
    const char *stop = at + quoted;
    int dots = 0;

    /* GNU programs and R put these quotes around a name or value, whatever it holds. */
    if (end - at > 3 && memcmp(at, "\xe2\x80\x98", 3) == 0) {
        for (stop = at + 3; end - stop >= 3; stop++)
            if (memcmp(stop, "\xe2\x80\x99", 3) == 0)
                return (size_t)(stop + 3 - at);
        return 0;
    }
    for (; stop < end && !strchr(" \t'\"`(),<>]", *stop); stop++) {
        /* OpenSSL ends its reason with ":../file.c" */
        if (*stop == ':' && !slash && stop + 2 < end && stop[1] == '.' && stop[2] == '.')
            return 0;
        slash |= *stop == '/';
        upper |= *stop >= 'A' && *stop <= 'Z';
        dots += *stop == '.' && stop + 1 < end && stop[1] >= 'a' && stop[1] <= 'z';
        lower |= (*stop >= 'a' && *stop <= 'z') || *stop == '/';
    }
    /* A quoted code such as 'ECONNRESET' or '503' stays. */
    if (quoted)
        return lower && stop < end && strchr("'\"`", *stop) &&
                       (stop + 1 == end || !mulligan_is_word_byte_(stop[1]))
                   ? (size_t)(stop + 1 - at)
                   : 0;
    stop -= stop > at && stop[-1] == ':';
    if (slash)
        return stop - at <= 3 || ((*at | 0x20) == 'h' && at[4] == '/')
                   ? 0
                   : (size_t)(stop - at); /* i/o, HTTP/2 */
    /* A dotted name with a capital is a class, and so may be one that begins the line. */
    if (!upper && dots > first)
        return (size_t)(stop - at);
    return end - at > 2 && at[0] == '-' && at[1] == '-' ? (size_t)(stop - at) : 0;
}

static inline enum mulligan_role mulligan_role_(const struct mulligan_clue *clue)
{
    /* clang-format off */
    static const char *const notices[] = {
        "^warn*", "^[warn*", "^w:", "^[w::*", "^npm warn", "^npm http", "^npm notice", "^note:", "^notice:",
        "^hint:", "^help:", "^info", "^[info*", "^debug", "^[debug*", "warning:", "[warning]", "[warn]",
        "level=warn*", "level=info", ": warning :", "*userwarning", "*deprecationwarning", "retrying",
        "will retry", "trying again", "retry in", "falling back", NULL};
    static const char *const relays[] = {
        "^make*] error *", "^gmake*] error *", "ninja: build stopped", "subcommand failed",
        "*calledprocesserror", "non-zero exit*", "^exit status", "exit status *$", "exited with *$",
        "failed with exit*", "^error: command failed", "^command failed", "returned an error code",
        "error is not recoverable", "exiting with failure status", "child returned status",
        "a complete log of this run", "compilation aborted", "compilation terminated", "ld returned",
        "could not read from remote repository", "remote end hung up", "expected flush after",
        "some index files failed", "unable to fetch some archives", "for more information",
        "^giving up", "^execution halted", "^aborting", "^exiting", "^build fail*", "^failure: build failed",
        "^caused by:$", "^failed$", "download failed$", "fetch failed$", "step failed$", "job failed$",
        "cannot open url", "cannot open the connection", "download from * failed", "^rsync error:",
        "^scp: connection closed", "^lost connection$", "see the full stack trace", "re-run maven", "[help 1]",
        "passed in *s", "failed in *s", "error in *s =*", "^1 error$", "^* errors$", "error* generated",
        "errors occurred", "aborting due to", "^rake aborted", "see above", "look above", "^exit code",
        "^error in rule", "*-exited-with-error", "did not run successfully", "unable to establish ssl",
        "^errors logged to", "^# fail", "^found * error*", "^thrown in", "task failed", "tests failed$", NULL};
    static const char *const symptoms[] = {
        "unexpected end of file$", "unexpected eof in archive", "unexpected end of input", "not in gzip format",
        "does not look like a tar", "file format not recognized", "end-of-central-directory",
        "unable to locate package", "has no installation candidate", "no matching distribution",
        "from versions: none", "is not available for this version", "there is no package called",
        "cannot find zipfile directory", ": premature end$", "broken pipe$",
        "expecting value: line 1 column 1", "unexpected end of json input", "no columns to parse",
        "no lines available in input", "ran out of input", "unexpected end of zlib", "input file: end of file",
        "ended before the end-of-stream", "file ends unexpectedly", "no element found: line 1", NULL};
    static const char *const errors[] = {
        "*error*", "*exception*", "fail*", "fatal*", "panic*", "cannot", "can't", "could not", "couldn't",
        "unable to", "denied", "refused", "no such", "not found", "invalid", "timed out", "^curl: (", "^e:",
        "^[e::*", "unknown", "killed", "out of memory", "unexpected*", "unbound", "unavailable", "reset by", "can not",
        "undefined", "no space", "segmentation fault", "does not exist", "unrecogni*", "illegal",
        "missing operand", "wrong password", "not permitted", "already exists", NULL};
    /* clang-format on */
    /* PHP only warns of the failed call that its script then exits over. */
    bool severe = mulligan_says(clue, "^error") || mulligan_says(clue, "^fatal") ||
                  mulligan_says(clue, "failed to open stream");

    if (!severe && mulligan_says_any(clue, notices))
        return MULLIGAN_ROLE_NOTICE;
    if (mulligan_says_any(clue, relays))
        return MULLIGAN_ROLE_RELAY;
    if (mulligan_says_any(clue, symptoms))
        return MULLIGAN_ROLE_SYMPTOM;
    return mulligan_says_any(clue, errors) ? MULLIGAN_ROLE_ERROR : MULLIGAN_ROLE_OTHER;
}

/* Makes a clue of any one line. Of a long one, the start and the end are kept. */
static inline void mulligan_read_clue(struct mulligan_clue *clue, const char *line, size_t size)
{
    const char *end = line + size;
    size_t length = 0, room = sizeof clue->text - 1;

    /* Blanks, and the frames that some tools draw around a message. */
    while (line < end && (*line == ' ' || *line == '\t' || *line == '|' || (*line & 0x80)))
        line++;
    for (const char *at = line; at < end && length < room; at++) {
        size_t name =
            at == line || strchr(" \t(<[=", at[-1]) ? mulligan_name_size_(at, end, at == line) : 0;
        char byte = *at == '\t' ? ' ' : *at;

        if (name) {
            at += name - 1;
            byte = '_';
        }
        if (byte != ' ' || (length && clue->text[length - 1] != ' '))
            clue->text[length++] = byte >= 'A' && byte <= 'Z' ? (char)(byte | 0x20) : byte;
        if (length == room / 3 && (size_t)(end - at) > room)
            at = end - room * 2 / 3;
    }
    clue->text[length] = '\0';
    memset(clue->pairs_, 0, sizeof clue->pairs_);
    for (const char *at = clue->text; at[0] && at[1]; at++)
        clue->pairs_[mulligan_pair_(at) / 64] |= (uint64_t)1 << mulligan_pair_(at) % 64;
    clue->behind = false;
    clue->role = mulligan_role_(clue);
}

/* Reading a text from its last line to its first. */
struct mulligan_scan_ {
    struct mulligan_clues *clues;
    const char *exception; /* the line that has the failure's error_type, or NULL */
    int exit_code;
    bool on_stdout;
    bool rooted;     /* the error line has been passed */
    bool explaining; /* a package was not found, which a warning about its index may explain */
    bool exhausted;  /* and that warning was of the last try */
    bool pytest;
    /* What the line after this one says of it. */
    bool recovered, quoted, continued;
    int behind;
    char program[32]; /* that wrote the error line, where it said */
};

static inline bool mulligan_starts_(const char *line, const char *prefix)
{
    return strncmp(line, prefix, strlen(prefix)) == 0;
}

static inline bool mulligan_has_(const char *line, const char *end, const char *part)
{
    for (; (line = (const char *)memchr(line, *part, (size_t)(end - line))); line++)
        if (mulligan_starts_(line, part))
            return true;
    return false;
}

/* The start of the line that ends at end. */
static inline const char *mulligan_line_start_(const char *text, const char *end)
{
    while (end > text && end[-1] != '\n')
        end--;
    return end;
}

static inline bool mulligan_is_frame_(const char *text, const char *line, const char *start)
{
    static const char *const starts[] = {"at ", "File \"", "from ", "...", "[-", "Error.", NULL};
    const char *before = mulligan_line_start_(text, line - (line > text));
    const char *past_number = start + strspn(start, "0123456789");

    for (const char *const *prefix = starts; *prefix; prefix++)
        if (mulligan_starts_(start, *prefix))
            return true;
    return (*start == '-' && start[1] != ' ') ||
           (past_number > start && (*past_number == ':' || mulligan_starts_(past_number, ". "))) ||
           mulligan_starts_(before + strspn(before, " |"), "File \"");
}

/* PHP's "#3 /app/job.php(2): f()" or gdb's "#3 0x4011", but not a build step's "#3 0.5 text". */
static inline bool mulligan_is_numbered_frame_(const char *line)
{
    const char *rest = line + 1 + strspn(line + 1, "0123456789");

    if (*line != '#' || rest == line + 1)
        return false;
    rest += strspn(rest, " ");
    return *rest == '/' || *rest == '{' || mulligan_starts_(rest, "0x");
}

/* Stack frames, and the source, help or data that is quoted among errors. */
static inline bool mulligan_is_quotation_(struct mulligan_scan_ *scan, const char *text,
                                          const char *line, const char *end)
{
    const char *start =
                   line + (mulligan_starts_(line, "\xe2\x94\x82") ? 3 : 0), /* a frame's edge */
        *first_word;
    bool quoted = scan->quoted;

    start += strspn(start, " \t");
    first_word = start + strspn(start, "0123456789^~|,+-= ");

    /* A caret points at the line above it, and Go puts a frame's function above its file. */
    scan->quoted = first_word >= end
                       ? mulligan_has_(start, end, "^") || (start > line && *start == '~')
                       : *line == '\t' && mulligan_has_(line, end, " +0x");
    if (quoted || scan->quoted || first_word >= end || mulligan_starts_(line, "goroutine ") ||
        mulligan_is_numbered_frame_(line))
        return true;
    if (scan->pytest)
        return !mulligan_starts_(line, "E ") && !mulligan_starts_(line, "FAILED ") &&
               !mulligan_starts_(line, "ERROR ");
    if ((scan->on_stdout && strchr("<>+", *line)) ||
        (end - line > 6 && mulligan_starts_(end - 3, "\xe2\x94\x82")))
        return true; /* a diff, or a row of a box */
    /* Compilers quote source behind a bar; a Python exception group has its exceptions there. */
    if (mulligan_has_(start, first_word, "|"))
        return first_word != start + 2;
    return start > line && mulligan_is_frame_(text, line, start);
}

/* The "curl" of "curl: (7) ...", or nothing. */
static inline void mulligan_program_(const struct mulligan_clue *clue, char *program, size_t size)
{
    static const char *const levels[] = {"^fatal",  "^remote", "^e",     "^err",
                                         "^detail", "^reason", "^cause", NULL};
    size_t length = strcspn(clue->text, " :");

    if (!mulligan_starts_(clue->text + length, ": ") || length >= size ||
        mulligan_says_any(clue, levels) ||
        (length >= 5 && mulligan_starts_(clue->text + length - 5, "error")))
        length = 0;
    memcpy(program, clue->text, length);
    program[length] = '\0';
}

/* Whether a line comes from before the error that ended the command. */
static inline bool mulligan_is_past_(struct mulligan_scan_ *scan, const struct mulligan_clue *clue)
{
    char program[sizeof scan->program];

    if (mulligan_says(clue, "error * (ignored)") || mulligan_says(clue, "200 ok"))
        return true;
    /* urllib3 counts down. If its last warning had tries left, the next one got through. */
    if (scan->explaining && !scan->exhausted && mulligan_says(clue, "retrying (retry(total=")) {
        scan->exhausted = mulligan_says(clue, "total=0");
        return !scan->exhausted;
    }
    if (!scan->rooted)
        return false;
    mulligan_program_(clue, program, sizeof program);
    return ++scan->behind > 8 ||
           (*program && !scan->exception && strcmp(program, scan->program) != 0);
}

/* Whether an error line is the error itself, and not a detail of it or advice about it. */
static inline bool mulligan_is_root_(const struct mulligan_scan_ *scan,
                                     const struct mulligan_clue *clue, const char *line)
{
    static const char *const details[] = {
        "^caused by", "^cause:", "^detail:", "^context:", "^(*", NULL};
    size_t length = strlen(clue->text);
    bool prose = !strstr(clue->text, ": ") &&
                 (scan->continued || (length > 60 && clue->text[length - 1] == '.'));

    if (scan->exception && line > scan->exception)
        return false;
    return clue->role == MULLIGAN_ROLE_ERROR && *line != ' ' && *line != '\t' && !prose &&
           !mulligan_says_any(clue, details);
}

/* These exit with 1 or 2. With another status the command survived them, as in "rm x || true". */
static inline bool mulligan_was_survived_(const struct mulligan_scan_ *scan,
                                          const struct mulligan_clue *clue)
{
    static const char *const tools[] = {
        "^ls:",   "^rm:",   "^rmdir:", "^mkdir:", "^cp:",    "^mv:", "^ln:", "^cat:",
        "^grep:", "^find:", "^stat:",  "^chmod:", "^chown:", "^du:", NULL};

    return scan->exit_code > 2 && scan->exit_code != 123 && mulligan_says_any(clue, tools);
}

/* Returns false where the search ends. */
static inline bool mulligan_take_line_(struct mulligan_scan_ *scan, const char *line,
                                       const char *end)
{
    static const char *const retries[] = {"retrying", "will retry", "trying again", "retry in",
                                          NULL};
    struct mulligan_clue *clue = &scan->clues->all[scan->clues->count];
    bool recovered = scan->recovered;

    mulligan_read_clue(clue, line, (size_t)(end - line));
    scan->recovered = clue->role == MULLIGAN_ROLE_NOTICE && mulligan_says_any(clue, retries);
    scan->pytest |= clue->role == MULLIGAN_ROLE_RELAY && mulligan_says(clue, " in *s") &&
                    !strchr(clue->text, ':');
    if (mulligan_was_survived_(scan, clue))
        return true;
    if (mulligan_is_past_(scan, clue))
        return false;
    if ((clue->role == MULLIGAN_ROLE_NOTICE || recovered) && (!scan->explaining || scan->rooted))
        return true;
    clue->behind = scan->rooted;
    scan->clues->count++;
    scan->explaining |= clue->role == MULLIGAN_ROLE_SYMPTOM &&
                        (strstr(clue->text, "package") || strstr(clue->text, "version"));
    if (!scan->rooted && mulligan_is_root_(scan, clue, line)) {
        scan->rooted = true;
        mulligan_program_(clue, scan->program, sizeof scan->program);
    }
    scan->continued = *line >= 'a' && *line <= 'z' && !strchr(clue->text, ':') && end - line > 40;
    return !mulligan_says(clue, "panicked at") && !mulligan_says(clue, "^panic:");
}

static inline void mulligan_scan_(struct mulligan_scan_ *scan, const char *text, const char *end)
{
    const char *traceback = strstr(text, "Traceback (most recent call last)");
    bool at_heading = false;

    for (int seen = 0; end > text && seen < 400 && scan->clues->count < MULLIGAN_CLUES_MAX;
         seen++) {
        const char *line = mulligan_line_start_(text, end), *stop = end;
        bool after_heading = at_heading;

        end = line - (line > text);
        if (line + strspn(line, " \t") >= stop)
            continue;
        at_heading = traceback && mulligan_has_(line, stop, "Traceback (most");
        /* What lies before a Python traceback counts only if it is chained to it. */
        if (mulligan_starts_(line, "The above exception was the direct cause")) {
            scan->rooted = false;
            continue;
        }
        if (mulligan_starts_(line, "During handling of the above") || at_heading)
            continue;
        if (after_heading && scan->rooted)
            return;
        if (!mulligan_is_quotation_(scan, text, line, stop) &&
            (!mulligan_take_line_(scan, line, stop) ||
             (scan->rooted && scan->exception && !(traceback && traceback < line))))
            return;
    }
}

/* The last line that is not indented and has the failure's exception, or NULL. */
static inline const char *mulligan_find_exception_(const struct mulligan_failure *failure)
{
    const char *text = failure->stderr_tail, *found = NULL;

    for (const char *at = text; *failure->error_type && (at = strstr(at, failure->error_type));
         at += strcspn(at, "\n")) {
        const char *line = mulligan_line_start_(text, at);

        if (*line != ' ' && *line != '\t' && !mulligan_starts_(line, "Caused by") &&
            (at == line || at[-1] == ' ' || at[-1] == '('))
            found = line;
    }
    return found;
}

static inline void mulligan_find_clues(const struct mulligan_failure *failure,
                                       struct mulligan_clues *clues)
{
    const char *text =
        failure->kind == MULLIGAN_KIND_SPAWN ? failure->error_message : failure->stderr_tail;
    const char *addition = strstr(text, "\nIn addition: Warning");
    struct mulligan_scan_ scan;

    memset(&scan, 0, sizeof scan);
    scan.clues = clues;
    scan.exit_code = failure->exit_code;
    clues->count = 0;
    /* R puts its warnings after the error, and they hold the cause if the error names none. */
    if (addition && strstr(addition, "\nExecution halted") && !strstr(addition, "\nError")) {
        mulligan_read_clue(&clues->all[clues->count++], failure->error_message,
                           strlen(failure->error_message));
        if (clues->all[0].role == MULLIGAN_ROLE_RELAY)
            mulligan_scan_(&scan, addition, addition + strlen(addition));
        return;
    }
    scan.exception = text == failure->stderr_tail ? mulligan_find_exception_(failure) : NULL;
    /* In Python the exception says more than the lines under it. Elsewhere those are its causes. */
    if (scan.exception && strstr(text, "Traceback (most") &&
        mulligan_starts_(scan.exception, failure->error_type))
        mulligan_read_clue(&clues->all[clues->count++], scan.exception,
                           strcspn(scan.exception, "\n"));
    mulligan_scan_(&scan, text, text + strlen(text));
    scan.exception = NULL;
    scan.on_stdout = true;
    if (!scan.rooted)
        mulligan_scan_(&scan, failure->stdout_tail,
                       failure->stdout_tail + strlen(failure->stdout_tail));
}

#endif
