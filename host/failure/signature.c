/* Rewrites an error message word by word, with "_" for each word that varies. */
#include "failure/signature.h"

#include "failure/prefix.h"
#include "util/text.h"

#include <assert.h>
#include <ctype.h>
#include <mulligan/http.h>

#define SEPARATORS " \t\n'\"`()[]{}<>,;="
#define CODE_MAX 10 /* bytes */

static bool has_digit(struct excerpt word)
{
    for (size_t i = 0; i < word.length; i++)
        if (isdigit((unsigned char)word.text[i]))
            return true;
    return false;
}

static bool is_day_or_month(struct excerpt word)
{
    static const char names[] = "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep "
                                "Oct Nov Dec";

    return word.length == 3 && isupper((unsigned char)*word.text) &&
           memmem(names, strlen(names), word.text, word.length);
}

/* Whether what has been written ends in a word that announces a code. */
static bool announces_code(const struct buf *out)
{
    static const char *const cues[] = {"code",   "status", "error", "errno", "sqlstate",
                                       "signal", "curl",   "http",  "exit",  "err!"};
    const char *start = buf_text(out), *end = start + out->length;

    while (end > start && strchr(" :=(['\"", end[-1]))
        end--;
    for (size_t i = 0; i < LENGTH(cues); i++) {
        size_t size = strlen(cues[i]);

        if ((size_t)(end - start) >= size && strncasecmp(end - size, cues[i], size) == 0)
            return true;
    }
    return false;
}

/* Such as 503, 40P01, NU1101 or ORA-00060, where it stands as a code does. */
static bool is_code(const struct buf *out, struct excerpt word, int http_status)
{
    size_t digits = excerpt_span(word, "0123456789");

    if (word.length > CODE_MAX ||
        excerpt_span(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-") < word.length)
        return false;
    if (digits == word.length && digits == 3 && strtol(word.text, NULL, 10) == http_status)
        return true;
    if (digits > 5)
        return false;
    /* MySQL puts the SQLSTATE after its own number. */
    if (word.length == strlen("40001") && text_ends(buf_text(out), " (") && out->length > 2)
        return isdigit((unsigned char)out->data[out->length - 3]) || announces_code(out);
    /* Oracle's codes open the message. */
    return announces_code(out) || (!digits && *excerpt_end(word) == ':' && word.text[3] == '-');
}

static bool varies(const struct buf *out, struct excerpt word, int http_status)
{
    if (mulligan_is_name(word.text, word.length) && !excerpt_starts(word, "--"))
        return true;
    if (has_digit(word))
        return !excerpt_starts(word, "HTTP/") && !is_code(out, word, http_status);
    return is_day_or_month(word) ||
           (word.length >= 8 && excerpt_span(word, "abcdef-") == word.length);
}

/* A date is several words, and one "_" stands for them all. */
static void write_placeholder(struct buf *out)
{
    if (text_ends(buf_text(out), "_ "))
        buf_resize(out, out->length - 1);
    else
        buf_putc(out, '_');
}

static void write_message(struct buf *out, const char *message, int http_status)
{
    struct excerpt first_line = excerpt_between(message, strchrnul(message, '\n'));
    const char *at = prefix_read(first_line).unstamped.text;

    while (*at && out->length <= SIGNATURE_MAX) {
        struct excerpt word = {.text = at, .length = strcspn(at, SEPARATORS)};

        while (word.length && strchr(":.", word.text[word.length - 1]))
            word.length--;
        if (word.length && varies(out, word, http_status))
            write_placeholder(out);
        else if (word.length)
            buf_add(out, word.text, word.length);
        else if (!isspace((unsigned char)*at))
            buf_putc(out, *at);
        else if (out->length && !text_ends(buf_text(out), " "))
            buf_putc(out, ' ');
        at += MAX(word.length, 1);
    }
}

void signature_write(struct buf *out, const struct mulligan_failure *failure)
{
    char status[16];

    assert(!out->length);
    if (*failure->error_type && strcmp(failure->error_type, failure->error_message) != 0)
        buf_printf(out, "%s: ", failure->error_type);
    write_message(out, failure->error_message, failure->http_status);
    if (!out->length)
        buf_putc(out, '_');

    /* The status may be on another line, or beyond the cut. */
    snprintf(status, sizeof status, " (HTTP %d)", failure->http_status % 1000);
    buf_resize(out, MIN(out->length, SIGNATURE_MAX - strlen(status)));
    buf_resize(out, text_whole_length(out->data));
    while (out->length > 1 && out->data[out->length - 1] == ' ')
        buf_resize(out, out->length - 1);
    if (failure->http_status && !memmem(out->data, out->length, status + strlen(" (HTTP "), 3))
        buf_puts(out, status);
}
