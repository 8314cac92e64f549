/* Grows a run of bytes, and keeps a NUL behind it. */
#include "util/buf.h"

#include <string.h>

char *buf_reserve(struct buf *buf, size_t size)
{
    if (!buf->data || buf->room - buf->length <= size) {
        buf->room = MAX(buf->room * 2, buf->length + size + 64);
        buf->data = xreallocarray(buf->data, buf->room, 1);
        buf->data[buf->length] = '\0';
    }
    return buf->data + buf->length;
}

void buf_resize(struct buf *buf, size_t length)
{
    buf->length = length;
    if (buf->data)
        buf->data[length] = '\0';
}

void buf_add(struct buf *buf, const void *data, size_t size)
{
    if (size) {
        memcpy(buf_reserve(buf, size), data, size);
        buf_resize(buf, buf->length + size);
    }
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    char *text = xvasprintf(format, args);

    buf_puts(buf, text);
    free(text);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

void buf_drop_front(struct buf *buf, size_t size)
{
    if (size) {
        memmove(buf->data, buf->data + size, buf->length - size);
        buf_resize(buf, buf->length - size);
    }
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    char *text = buf->data ? buf->data : xstrdup("");

    *buf = (struct buf){0};
    return text;
}

void buf_finish(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
