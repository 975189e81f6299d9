/* cursor.h: steps through an object or array that is known to be valid. For *.isa.c files. */
#pragma once

#include "json/scan.h"

typedef struct {
    /* The current value's start. Move it to the value's end before the next step. */
    const uint8_t *value;
    span key; /* as written; NULL `ptr` in an array */
    bool has_escapes;
    size_t index;
    bool is_object;
} json_cursor;

ALWAYS_INLINE json_cursor cursor_open(const uint8_t *bracket) {
    return (json_cursor){.value = bracket + 1, .index = SIZE_MAX, .is_object = *bracket == '{'};
}

/* False after the last value. */
ALWAYS_INLINE bool cursor_next(json_cursor *c) {
    const uint8_t *p = skip_space(c->value);
    if ((*p | 0x20) == '}')
        return false;
    p = skip_space(p + (*p == ','));
    c->value = c->is_object ? scan_key(p, &c->key, &c->has_escapes) : p;
    c->index++;
    return true;
}
