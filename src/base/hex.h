/* hex.h: bytes as lower-case hexadecimal digits. */
#pragma once

#include "base/buf.h"

#define LOWER_HEX "0123456789abcdef"

/* Writes two digits for each byte, and no NUL. */
static inline void hex_write(span bytes, char *out) {
    for (size_t i = 0; i < bytes.len; i++) {
        out[2 * i] = LOWER_HEX[bytes.ptr[i] >> 4];
        out[2 * i + 1] = LOWER_HEX[bytes.ptr[i] & 15];
    }
}

/* How many digits the text starts with. */
static inline size_t hex_count(const char *text) {
    return strspn(text, LOWER_HEX);
}

static inline void hex_add(buf *out, span bytes) {
    hex_write(bytes, (char *)buf_reserve(out, 2 * bytes.len));
    out->len += 2 * bytes.len;
}
