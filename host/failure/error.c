#include "failure/error.h"

#include "util/alloc.h"

#include <ctype.h>
#include <mulligan/clues.h>

struct reader {
    struct last_error error;
    enum { PLAIN, IN_PYTHON_TRACE, AWAITING_R_MESSAGE, IN_R_WARNINGS } state;
    bool in_detail; /* nothing but the rest of an exception's text has come since it */
    struct excerpt last_line, last_relay;
};

static bool starts(struct excerpt line, const char *prefix)
{
    return line.length >= strlen(prefix) && memcmp(line.text, prefix, strlen(prefix)) == 0;
}

static const char *search(struct excerpt line, const char *needle)
{
    return memmem(line.text, line.length, needle, strlen(needle));
}

static struct excerpt from(struct excerpt line, const char *start)
{
    const char *end = line.text + line.length;

    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    return (struct excerpt){start, end - start};
}

/* The bytes in a class's name, such as requests.exceptions.HTTPError or Errno::ENOENT. */
static size_t name_length(struct excerpt line)
{
    size_t at = 0;

    while (at < line.length) {
        if (isalnum((unsigned char)line.text[at]) || (at && strchr("_.$", line.text[at])) ||
            line.text[at] == '_')
            at++;
        else if (at && at + 2 < line.length && line.text[at] == ':' && line.text[at + 1] == ':')
            at += 2;
        else
            break;
    }
    return at && !isdigit((unsigned char)*line.text) ? at : 0;
}

static bool is_named_like_exception(struct excerpt name)
{
    static const char *const endings[] = {"Error", "Exception", "ExceptionGroup"};

    for (size_t i = 0; i < LENGTH(endings); i++) {
        size_t size = strlen(endings[i]);

        if (name.length >= size && memcmp(name.text + name.length - size, endings[i], size) == 0)
            return true;
    }
    return false;
}

static bool take(struct reader *reader, struct excerpt type, struct excerpt message)
{
    reader->error = (struct last_error){type, message.length ? message : type, true};
    reader->in_detail = type.length > 0;
    return true;
}

/* "Type: message", "Type [CODE]: message" or "Type". */
static bool take_exception(struct reader *reader, struct excerpt line, bool any_name)
{
    struct excerpt type = {line.text, name_length(line)},
                   rest = from(line, line.text + type.length);
    const char *close = starts(rest, "[") ? search(rest, "]:") : NULL;

    if (close)
        rest = from(rest, close + 1);
    if (!type.length || (rest.length && *rest.text != ':') ||
        !(any_name || is_named_like_exception(type)))
        return false;
    return take(reader, type, rest.length ? from(rest, rest.text + 1) : rest);
}

/* job.rb:3:in `fetch': message (Type) */
static bool take_ruby(struct reader *reader, struct excerpt line)
{
    const char *place = search(line, ":in "), *end = line.text + line.length - 1, *open;
    const char *message = place && *end == ')' ? search(from(line, place), "': ") : NULL;
    struct excerpt type;

    if (!message)
        return false;
    message += strlen("': ");
    open = memrchr(message, '(', end - message);
    if (!open || !isupper((unsigned char)open[1]))
        return false;
    type = (struct excerpt){open + 1, end - open - 1};
    return name_length(type) == type.length &&
           take(reader, type, (struct excerpt){message, MAX(open - 1 - message, 0)});
}

/* "Error in call : message", where a long message moves to the next line. */
static bool take_r(struct reader *reader, struct excerpt line)
{
    const char *colon = starts(line, "Error in ") ? search(line, " :") : NULL;
    struct excerpt message;

    if (!colon && !(starts(line, "Error in `") && line.text[line.length - 1] == ':'))
        return false;
    message = from(line, colon ? colon + 2 : line.text + line.length);
    if (!message.length)
        reader->state = AWAITING_R_MESSAGE;
    return take(reader, (struct excerpt){line.text, strlen("Error")}, message);
}

static bool take_trace(struct reader *reader, struct excerpt line, const char *next)
{
    const char *frame = next + strspn(next, " \t");
    bool frames_follow = frame > next && strncmp(frame, "at ", 3) == 0;

    if (starts(line, "Exception in thread \"")) {
        const char *name = search(line, "\" ");

        return name && take_exception(reader, from(line, name + 1), true);
    }
    if (starts(line, "Uncaught ") || starts(line, "E   ")) /* Node, pytest */
        return take_exception(reader, from(line, strchr(line.text, ' ')), false);
    if (take_ruby(reader, line) || take_r(reader, line))
        return true;
    /* A bare "Error:" starts many a plain message; R's is told by the line that ends its output. */
    if (starts(line, "Error:") && !frames_follow && !strstr(next, "Execution halted") &&
        !strstr(next, "\nNode.js v"))
        return false;
    return take_exception(reader, line, false);
}

static void read_plain(struct reader *reader, struct excerpt line)
{
    struct mulligan_clue clue;

    mulligan_read_clue(&clue, line.text, line.length);
    if (clue.role == MULLIGAN_ROLE_RELAY)
        reader->last_relay = line;
    /* An exception's text may run on; a later program's message has its name and a colon. */
    else if ((clue.role == MULLIGAN_ROLE_ERROR || clue.role == MULLIGAN_ROLE_SYMPTOM) &&
             (!reader->in_detail || clue.text[strcspn(clue.text, " :")] == ':'))
        take(reader, (struct excerpt){"", 0}, line);
    else
        reader->last_line = line;
}

static void read_line(struct reader *reader, struct excerpt line, const char *next)
{
    /* Frames, quoted source and the boxes that some tools draw around them. */
    bool inner = *line.text == ' ' || *line.text == '\t' || *line.text == '\xe2';

    if (starts(line, "  | ") && line.text[4] != ' ' &&
        take_exception(reader, from(line, line.text + 4), false)) {
        reader->state = PLAIN; /* a Python exception group */
    } else if (reader->state == AWAITING_R_MESSAGE) {
        reader->error.message = from(line, line.text + starts(line, "! "));
        reader->state = PLAIN;
    } else if (reader->state == IN_R_WARNINGS) {
        if (starts(line, "Execution halted"))
            reader->state = PLAIN;
    } else if (starts(line, "In addition: Warning")) {
        reader->state = IN_R_WARNINGS;
    } else if (search(line, "Traceback (most recent call last)") || starts(line, "  File \"")) {
        reader->state = IN_PYTHON_TRACE;
    } else if (!inner) {
        bool taken = reader->state == IN_PYTHON_TRACE && take_exception(reader, line, true);

        reader->state = PLAIN;
        if (!taken && !take_trace(reader, line, next))
            read_plain(reader, line);
    } else {
        reader->last_line = from(line, line.text);
    }
}

struct last_error error_find(const char *text)
{
    struct reader reader = {
        .error = {{"", 0}, {"", 0}}, .last_line = {"", 0}, .last_relay = {"", 0}};

    while (*text) {
        struct excerpt line = {text, strchrnul(text, '\n') - text};

        text += line.length + (text[line.length] == '\n');
        while (line.length && isblank((unsigned char)line.text[line.length - 1]))
            line.length--;
        if (line.length)
            read_line(&reader, line, text);
    }
    if (!reader.error.sure)
        reader.error.message = reader.last_line.length ? reader.last_line : reader.last_relay;
    return reader.error;
}
