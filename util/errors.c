/* Collects error messages, up to a limit. */
#include "util/errors.h"

#include <errno.h>

bool errors_add(struct errors *errors, const char *format, ...)
{
    int saved = errno;
    va_list args;

    if (errors->count++ >= ERRORS_KEPT)
        return false;
    if (errors->text.length)
        buf_putc(&errors->text, '\n');
    va_start(args, format);
    errno = saved;
    buf_vprintf(&errors->text, format, args);
    va_end(args);
    errno = saved;
    return false;
}

void errors_finish(struct errors *errors)
{
    buf_finish(&errors->text);
    errors->count = 0;
}
