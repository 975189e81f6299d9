/* scan.h: JSON's grammar, for *.isa.c files. The text is padded and is followed by a NUL, which
 * no rule accepts, so nothing here needs to know where the text ends. UTF-8 is checked apart. */
#pragma once

#include "base/simd.h"
#include "schema/field.h"
#include "json/escape.h"
#include "json/framing.h"
#include "json/scalar.h"

ALWAYS_INLINE const uint8_t *skip_space(const uint8_t *p) {
    while (is_white_space(*p))
        p++;
    return p;
}

/* Skips what may stand between records: white space, commas, the record separator of RFC 7464,
 * the byte-order marks that `cat` leaves, and an array's closing bracket. */
ALWAYS_INLINE const uint8_t *skip_to_record(const uint8_t *p, bool in_array) {
    if (LIKELY(*p == '\n' && p[1] == '{'))
        return p + 1;
    while (*p != '{') {
        if (is_white_space(*p) || *p == ',' || *p == RECORD_SEPARATOR || (*p == ']' && in_array))
            p++;
        else if (span_equal((span){p, BYTE_ORDER_MARK.len}, BYTE_ORDER_MARK))
            p += BYTE_ORDER_MARK.len;
        else
            break;
    }
    return p;
}

/* The first quote, backslash or control character. */
ALWAYS_INLINE const uint8_t *scan_plain_text(const uint8_t *p) {
    for (;; p += SIMD_BYTES) {
        uint64_t stops = simd_text_stops(simd_load(p));
        if (LIKELY(stops))
            return p + __builtin_ctzll(stops);
    }
}

/* From a backslash or control character in a string, to after its closing quote; or NULL. */
static NOINLINE __attribute__((unused)) const uint8_t *scan_escaped_text(const uint8_t *p) {
    while (*p == '\\') {
        size_t len = escape_length(p);
        if (!len)
            return NULL;
        p += len;
        if (*p != '\\')
            p = scan_plain_text(p);
    }
    return *p == '"' ? p + 1 : NULL;
}

/* From a string's opening quote to after its closing one; or NULL. */
ALWAYS_INLINE const uint8_t *scan_string(const uint8_t *p, bool *has_escapes) {
    p = scan_plain_text(p + 1);
    *has_escapes = *p != '"';
    return LIKELY(*p == '"') ? p + 1 : scan_escaped_text(p);
}

ALWAYS_INLINE const uint8_t *skip_digits(const uint8_t *p) {
    for (;; p += 32) {
        uint32_t others = ~between32(p, '0', '9');
        if (LIKELY(others))
            return p + __builtin_ctz(others);
    }
}

/* To after a number, NaN or Infinity; or NULL. `*kind` is JSON_INTEGER or JSON_REAL. */
ALWAYS_INLINE const uint8_t *scan_number(const uint8_t *p, json_kind *kind) {
    const uint8_t *digits = p + (*p == '-'), *end = skip_digits(digits);
    *kind = JSON_REAL;
    if (UNLIKELY(end == digits)) {
        if (memcmp(digits, "Infinity", 8) == 0)
            return digits + 8;
        return memcmp(p, "NaN", 3) == 0 ? p + 3 : NULL;
    }
    if (UNLIKELY((*digits == '0') & (end - digits > 1)))
        return NULL;
    if (*end == '.') {
        digits = end + 1;
        end = skip_digits(digits);
        if (UNLIKELY(end == digits))
            return NULL;
    } else if ((*end | 0x20) != 'e') {
        *kind = JSON_INTEGER;
    }
    if (LIKELY((*end | 0x20) != 'e'))
        return end;
    digits = end + 1 + (end[1] == '+' || end[1] == '-');
    end = skip_digits(digits);
    return end == digits ? NULL : end;
}

ALWAYS_INLINE bool is_null(const uint8_t *p) {
    return load32(p) == load32("null");
}

/* To after a value that is not an object or array; or NULL. */
ALWAYS_INLINE const uint8_t *scan_scalar(const uint8_t *p, json_kind *kind) {
    if (*p == '"') {
        bool has_escapes;
        *kind = JSON_STRING;
        return scan_string(p, &has_escapes);
    }
    if (*p < 'a')
        return scan_number(p, kind);
    *kind = *p == 'n' ? JSON_NULL : JSON_BOOLEAN;
    if (*p == 'f')
        return load32(p + 1) == load32("alse") ? p + 5 : NULL;
    return is_null(p) || load32(p) == load32("true") ? p + 4 : NULL;
}

/* From a key's opening quote to its value; or NULL. `*key` is its text, without the quotes. */
ALWAYS_INLINE const uint8_t *scan_key(const uint8_t *p, span *key, bool *has_escapes) {
    const uint8_t *end = *p == '"' ? scan_string(p, has_escapes) : NULL;
    if (UNLIKELY(!end))
        return NULL;
    *key = span_between(p + 1, end - 1);
    end = skip_space(end);
    return LIKELY(*end == ':') ? skip_space(end + 1) : NULL;
}

/* From the end of an element to the next one, or to the closing bracket; NULL if neither comes. */
ALWAYS_INLINE const uint8_t *next_element(const uint8_t *p, uint8_t closer, bool *is_closed) {
    p = skip_space(p);
    *is_closed = *p != ',';
    if (*is_closed)
        return LIKELY(*p == closer) ? p : NULL;
    return skip_space(p + 1);
}

/* Whether the text goes on with `literal`, which is padded and, unlike the text, has no NUL. */
ALWAYS_INLINE bool is_at_text(const uint8_t *p, span literal) {
    for (size_t i = 0;; i += SIMD_BYTES) {
        uint64_t differ = ~simd_same(simd_load(p + i), simd_load(literal.ptr + i)) & SIMD_ALL;
        if (LIKELY(differ))
            return i + (size_t)__builtin_ctzll(differ) >= literal.len;
        if (i + SIMD_BYTES >= literal.len)
            return true;
    }
}

typedef struct {
    const uint8_t *at;
    const char *reason;
} scan_fault;

ALWAYS_INLINE const uint8_t *scan_fail(scan_fault *fault, const uint8_t *at, const char *reason) {
    *fault = (scan_fault){at, reason};
    return NULL;
}

/* Checks a value and returns where it ends; or NULL, and says why. `depth` objects and arrays are
 * open around it: none for a record. */
static NOINLINE __attribute__((unused)) const uint8_t *check_value(const uint8_t *p, int depth,
                                                                   scan_fault *fault) {
    uint8_t closers[MAX_DEPTH + 1] = {0};
    int open = 0;
    for (;;) {
        const uint8_t *end;
        json_kind kind;
        bool is_finished = true;
        if ((*p | 0x20) == '{') {
            if (depth + open >= MAX_DEPTH)
                return scan_fail(fault, p, "nested more than 100 levels deep");
            closers[++open] = (uint8_t)(*p + 2);
            p = skip_space(p + 1);
            is_finished = *p == closers[open];
        } else if (LIKELY(end = scan_scalar(p, &kind))) {
            p = end;
        } else {
            return scan_fail(fault, p,
                             *p == '"' ? "a string is not closed, or has a bad escape or a "
                                         "control character"
                                       : "expected a value");
        }
        if (is_finished) {
            for (; open && *(p = skip_space(p)) == closers[open]; open--)
                p++;
            if (!open)
                return p;
            if (*p != ',')
                return scan_fail(fault, p, "expected a comma or a closing bracket");
            p = skip_space(p + 1);
        }
        if (closers[open] == '}') {
            span key;
            bool has_escapes;
            if (!(end = scan_key(p, &key, &has_escapes)))
                return scan_fail(fault, p, "expected a quoted key and a colon");
            p = end;
        }
    }
}

ALWAYS_INLINE const uint8_t *skip_value(const uint8_t *p, int depth) {
    scan_fault fault;
    json_kind kind;
    return (*p | 0x20) == '{' ? check_value(p, depth, &fault) : scan_scalar(p, &kind);
}
