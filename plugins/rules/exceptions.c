#include "exceptions.h"

#include <string.h>

/* Python's built-in hierarchy, and the standard library's best-known additions to it. */
/* clang-format off */
static const struct {
    const char *base, *children; /* each between blanks */
} families[] = {
    {"BaseException", " Exception KeyboardInterrupt SystemExit GeneratorExit BaseExceptionGroup "},
    {"ArithmeticError", " FloatingPointError OverflowError ZeroDivisionError "},
    {"ImportError", " ModuleNotFoundError "},
    {"LookupError", " IndexError KeyError "},
    {"NameError", " UnboundLocalError "},
    {"OSError", " BlockingIOError ChildProcessError ConnectionError FileExistsError FileNotFoundError"
                " InterruptedError IsADirectoryError NotADirectoryError PermissionError"
                " ProcessLookupError TimeoutError socket.gaierror socket.herror ssl.SSLError"
                " urllib.error.URLError "},
    {"ConnectionError", " BrokenPipeError ConnectionAbortedError ConnectionRefusedError ConnectionResetError "},
    {"ConnectionResetError", " http.client.RemoteDisconnected "},
    {"TimeoutError", " socket.timeout "},
    {"urllib.error.URLError", " urllib.error.HTTPError urllib.error.ContentTooShortError "},
    {"RuntimeError", " NotImplementedError RecursionError PythonFinalizationError "},
    {"SyntaxError", " IndentationError "},
    {"IndentationError", " TabError "},
    {"ValueError", " UnicodeError json.decoder.JSONDecodeError "},
    {"UnicodeError", " UnicodeDecodeError UnicodeEncodeError UnicodeTranslateError "},
    {"Warning", " BytesWarning DeprecationWarning EncodingWarning FutureWarning ImportWarning"
                " PendingDeprecationWarning ResourceWarning RuntimeWarning SyntaxWarning UnicodeWarning UserWarning "},
};
/* clang-format on */

/* Any other type is taken for an Exception. */
static const char *base_of(const char *type)
{
    size_t length = strlen(type);

    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        for (const char *at = families[i].children; (at = strstr(at + 1, type));)
            if (at[-1] == ' ' && at[length] == ' ')
                return families[i].base;
    return strcmp(type, "BaseException") == 0 ? "" : "Exception";
}

static bool is_named(const char *type, const char *name)
{
    size_t length = strlen(type), size = strlen(name), package = strcspn(name, ".");

    /* As a package exports it: requests.HTTPError for requests.exceptions.HTTPError. */
    if (name[package] && !strchr(name + package + 1, '.') && strncmp(type, name, package + 1) == 0)
        return strcmp(strrchr(type, '.'), name + package) == 0;
    return length >= size && strcmp(type + length - size, name) == 0 &&
           (length == size || strchr(".:$", type[length - size - 1]));
}

bool exception_matches(const char *name, const char *type, bool subclasses)
{
    if (strncmp(name, "builtins.", strlen("builtins.")) == 0)
        name += strlen("builtins.");
    for (; *type; type = subclasses ? base_of(type) : "")
        if (is_named(type, name) ||
            (strcmp(type, "OSError") == 0 &&
             (strcmp(name, "IOError") == 0 || strcmp(name, "EnvironmentError") == 0)))
            return true;
    return false;
}
