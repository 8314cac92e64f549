/* A growable run of bytes, kept NUL-terminated. All zeros is an empty one. */
#ifndef UTIL_BUF_H
#define UTIL_BUF_H

#include "util/alloc.h"

#include <stdarg.h>

struct buf {
    char *data; /* NULL until something is added */
    size_t length, room;
};

/* Makes room for size more bytes and returns where they go; buf_resize() then counts them. */
NEVER_NULL char *buf_reserve(struct buf *buf, size_t size);
void buf_resize(struct buf *buf, size_t length);

void buf_add(struct buf *buf, const void *data, size_t size);
void buf_puts(struct buf *buf, const char *text);
PRINTF(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
PRINTF(2, 0) void buf_vprintf(struct buf *buf, const char *format, va_list args);
void buf_drop_front(struct buf *buf, size_t size);

NEVER_NULL const char *buf_text(const struct buf *buf);
/* Hands the text to the caller and leaves the buffer empty. */
NEVER_NULL char *buf_take(struct buf *buf);
void buf_finish(struct buf *buf);

static inline void buf_putc(struct buf *buf, char byte)
{
    if (!buf->data || buf->room - buf->length < 2)
        buf_reserve(buf, 1);
    buf->data[buf->length++] = byte;
    buf->data[buf->length] = '\0';
}

#endif
