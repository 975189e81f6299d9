/* buf.h: owned, growing bytes. A zeroed buf is empty and safe to free. Once it has memory, its
 * bytes are padded (see span.h), and the padding after the capacity may be written as well. */
#pragma once

#include "base/span.h"

typedef struct {
    uint8_t *ptr;
    size_t len;
    size_t capacity;
} buf;

void buf_grow(buf *b, size_t more);
void buf_free(buf *b);
PRINTF(2) void buf_printf(buf *b, const char *format, ...);

/* Makes room for `more` bytes and returns where they go. The caller adds to `len`. */
static inline uint8_t *buf_reserve(buf *b, size_t more) {
    if (UNLIKELY(b->capacity - b->len <= more))
        buf_grow(b, more);
    return b->ptr + b->len;
}

static inline void buf_add(buf *b, const void *bytes, size_t len) {
    uint8_t *to = buf_reserve(b, len);
    if (len)
        memcpy(to, bytes, len);
    b->len += len;
}

static inline void buf_add_span(buf *b, span bytes) {
    buf_add(b, bytes.ptr, bytes.len);
}

static inline void buf_add_text(buf *b, const char *text) {
    buf_add(b, text, strlen(text));
}

static inline void buf_add_byte(buf *b, uint8_t byte) {
    *buf_reserve(b, 1) = byte;
    b->len++;
}

static inline span buf_span(const buf *b) {
    return (span){b->ptr, b->len};
}

/* The bytes followed by a NUL, valid until the buf changes. */
static inline const char *buf_text(buf *b) {
    *buf_reserve(b, 1) = 0;
    return (const char *)b->ptr;
}
