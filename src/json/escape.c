#include "json/escape.h"

const uint8_t escape_meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                      ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

/* The value of the valid \uXXXX at p. */
ALWAYS_INLINE uint32_t code_unit(const uint8_t *p) {
    uint32_t chars = __builtin_bswap32(load32(p + 2));
    uint32_t nibbles = (chars & 0x0F0F0F0F) + (chars >> 6 & 0x01010101) * 9;
    nibbles = (nibbles | nibbles >> 4) & 0x00FF00FF;
    return (nibbles | nibbles >> 8) & 0xFFFF;
}

enum { HALF_PAIR = 0x110000 };

/* Reads a \u escape, or a pair of them. */
ALWAYS_INLINE uint32_t read_code_point(const uint8_t **at, const uint8_t *end) {
    uint32_t unit = code_unit(*at);
    const uint8_t *next = *at += 6;
    if (LIKELY((unit & 0xF800) != 0xD800))
        return unit;
    if (unit >= 0xDC00 || end - next < 6 || next[0] != '\\' || next[1] != 'u' ||
        (code_unit(next) & 0xFC00) != 0xDC00)
        return HALF_PAIR;
    *at += 6;
    return 0x10000 + ((unit & 0x3FF) << 10 | (code_unit(next) & 0x3FF));
}

size_t json_unescape(span escaped, uint8_t *out, uint64_t *half_pairs) {
    uint8_t *to = out;
    for (const uint8_t *p = escaped.ptr, *end = p + escaped.len; p < end;) {
        if (*p != '\\') {
            const uint8_t *stop = memchr(p, '\\', (size_t)(end - p));
            stop = stop ? stop : end;
            to = (uint8_t *)memmove(to, p, (size_t)(stop - p)) + (stop - p);
            p = stop;
        } else if (p[1] != 'u') {
            *to++ = escape_meanings[p[1]];
            p += 2;
        } else {
            uint32_t code = read_code_point(&p, end);
            if (UNLIKELY(code == HALF_PAIR)) {
                ++*half_pairs;
                code = 0xFFFD;
            }
            to = utf8_put(to, code);
        }
    }
    return (size_t)(to - out);
}

void json_mend_surrogates(uint8_t *json, size_t len, uint64_t *half_pairs) {
    const uint8_t *p = json, *end = json + len;
    while ((p = memchr(p, '\\', (size_t)(end - p)))) {
        if (p[1] != 'u') {
            p += 2;
        } else if (read_code_point(&p, end) == HALF_PAIR) {
            memcpy(json + (p - json) - 4, (const char[]){'f', 'f', 'f', 'd'}, 4);
            ++*half_pairs;
        }
    }
}

void json_add_escaped(buf *out, span text) {
    static const char short_forms[0x20] = {
        ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    size_t copied = 0;
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.ptr[i];
        if (LIKELY(c >= 0x20 && c != '"' && c != '\\'))
            continue;
        buf_add(out, text.ptr + copied, i - copied);
        copied = i + 1;
        if (c < 0x20 && !short_forms[c])
            buf_printf(out, "\\u%04x", c);
        else
            buf_add(out, (const uint8_t[]){'\\', c < 0x20 ? (uint8_t)short_forms[c] : c}, 2);
    }
    if (copied < text.len)
        buf_add(out, text.ptr + copied, text.len - copied);
}

void json_add_string(buf *out, span text) {
    buf_add_byte(out, '"');
    json_add_escaped(out, text);
    buf_add_byte(out, '"');
}
