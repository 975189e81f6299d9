/* varint.h: numbers written seven bits a byte, low bits first. */
#pragma once

#include "base/buf.h"

enum { VARINT_MAX = 10 };

/* Returns the end of what it wrote. */
static inline uint8_t *varint_put(uint8_t *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

static inline void varint_add(buf *out, uint64_t value) {
    uint8_t *end = varint_put(buf_reserve(out, VARINT_MAX), value);
    out->len = (size_t)(end - out->ptr);
}

/* Only for bytes that this process wrote. */
static inline uint64_t varint_take(const uint8_t **from) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*from)++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
}

static inline uint64_t zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}
