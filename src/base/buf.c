#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

void buf_grow(buf *b, size_t more) {
    size_t capacity = MAX(b->len + more + 1, MAX(b->capacity * 2, 64));
    uint8_t *memory = b->ptr ? b->ptr - PADDING : NULL;
    b->ptr = (uint8_t *)reallocate(memory, capacity + 2 * (size_t)PADDING, 1) + PADDING;
    b->capacity = capacity;
}

void buf_free(buf *b) {
    if (b->ptr)
        free(b->ptr - PADDING);
    *b = (buf){0};
}

void buf_printf(buf *b, const char *format, ...) {
    for (size_t room = 64;;) {
        va_list args;
        va_start(args, format);
        size_t len = (size_t)vsnprintf((char *)buf_reserve(b, room), room, format, args);
        va_end(args);
        if (len < room) {
            b->len += len;
            return;
        }
        room = len + 1;
    }
}
