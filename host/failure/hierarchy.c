/* Python's built-in exceptions, and the standard library's best-known additions to them. */
#include "failure/hierarchy.h"
#include "util/word_list.h"

#include <string.h>

/* clang-format off */
static struct {
    const char *base;
    struct word_list children;
} families[] = {
    {"BaseException", {.words = "Exception KeyboardInterrupt SystemExit GeneratorExit BaseExceptionGroup"}},
    {"Exception", {.words = "ArithmeticError AssertionError AttributeError BufferError EOFError ExceptionGroup ImportError"
        " LookupError MemoryError NameError OSError ReferenceError RuntimeError StopAsyncIteration"
        " StopIteration SyntaxError SystemError TypeError ValueError Warning"}},
    {"ArithmeticError", {.words = "FloatingPointError OverflowError ZeroDivisionError"}},
    {"ImportError", {.words = "ModuleNotFoundError"}},
    {"LookupError", {.words = "IndexError KeyError"}},
    {"NameError", {.words = "UnboundLocalError"}},
    {"OSError", {.words = "BlockingIOError ChildProcessError ConnectionError FileExistsError FileNotFoundError"
        " InterruptedError IsADirectoryError NotADirectoryError PermissionError"
        " ProcessLookupError TimeoutError socket.gaierror socket.herror ssl.SSLError"
        " urllib.error.URLError"}},
    {"ConnectionError", {.words = "BrokenPipeError ConnectionAbortedError ConnectionRefusedError ConnectionResetError"}},
    {"ConnectionResetError", {.words = "http.client.RemoteDisconnected"}},
    {"TimeoutError", {.words = "socket.timeout"}},
    {"urllib.error.URLError", {.words = "urllib.error.HTTPError urllib.error.ContentTooShortError"}},
    {"RuntimeError", {.words = "NotImplementedError RecursionError PythonFinalizationError"}},
    {"SyntaxError", {.words = "IndentationError"}},
    {"IndentationError", {.words = "TabError"}},
    {"ValueError", {.words = "UnicodeError json.decoder.JSONDecodeError"}},
    {"UnicodeError", {.words = "UnicodeDecodeError UnicodeEncodeError UnicodeTranslateError"}},
    {"Warning", {.words = "BytesWarning DeprecationWarning EncodingWarning FutureWarning ImportWarning"
        " PendingDeprecationWarning ResourceWarning RuntimeWarning SyntaxWarning UnicodeWarning UserWarning"}},
};
/* clang-format on */

/* NULL if it is not known. */
static const char *base_of(const char *type)
{
    size_t length = strlen(type);

    for (size_t i = 0; i < LENGTH(families); i++)
        if (word_list_has(&families[i].children, type, length))
            return families[i].base;
    return NULL;
}

void hierarchy_write(struct buf *out, const char *type)
{
    buf_puts(out, type);
    while (*type && (type = base_of(type)))
        buf_printf(out, "\n%s", type);
}
