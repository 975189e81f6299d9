/* marks.h: two bits for each byte of a text, which say where its strings and numbers end.
 *
 * The parser cannot look at a value until it has found the end of the one before. Comparing a
 * vector takes twice as long to answer as reading these bits, so one pass compares them all first.
 */
#pragma once

#include "base/buf.h"
#include "base/isa.h"

typedef struct {
    const uint8_t *text;
    const uint8_t *stops; /* quotes, backslashes and control characters */
    const uint8_t *digits;
    bool is_ascii; /* false may be due to the padding */
} text_marks;

/* For a padded text that a NUL follows. The marks are kept in `room`, a quarter of its size. */
ISA_DECLARE(text_marks, marks_make, span text, buf *room);

/* The first stop from `p` on. */
ALWAYS_INLINE const uint8_t *marks_next_stop(const text_marks *m, const uint8_t *p) {
    for (;; p += 56) {
        size_t at = (size_t)(p - m->text);
        uint64_t stops = load64(m->stops + at / 8) >> at % 8;
        if (LIKELY(stops))
            return p + __builtin_ctzll(stops);
    }
}

/* Which bytes from `p` on are digits. Past the first 25, a digit may be missed. */
ALWAYS_INLINE uint32_t marks_digits(const text_marks *m, const uint8_t *p) {
    size_t at = (size_t)(p - m->text);
    return load32(m->digits + at / 8) >> at % 8;
}
