#include "base/base64.h"

void base64_add(buf *out, span bytes) {
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < bytes.len; i += 3) {
        size_t taken = MIN(bytes.len - i, 3);
        uint32_t group = 0;
        for (size_t j = 0; j < taken; j++)
            group |= (uint32_t)bytes.ptr[i + j] << (16 - 8 * j);
        for (size_t j = 0; j < 4; j++)
            buf_add_byte(out, j <= taken ? (uint8_t)alphabet[group >> (18 - 6 * j) & 63] : '=');
    }
}

static int six_bits(uint8_t c) {
    if (c >= 'A' && c <= 'Z')
        return c - 'A';
    if (c >= 'a' && c <= 'z')
        return c - 'a' + 26;
    if (ascii_is_digit(c))
        return c - '0' + 52;
    return c == '+' ? 62 : c == '/' ? 63 : -1;
}

bool base64_decode(span text, uint8_t *out, size_t *len) {
    if (text.len && text.len % 4 == 0 && text.ptr[text.len - 1] == '=')
        text.len -= text.ptr[text.len - 2] == '=' ? 2 : 1;
    uint32_t group = 0;
    *len = 0;
    for (size_t i = 0; i < text.len; i++) {
        int bits = six_bits(text.ptr[i]);
        if (bits < 0)
            return false;
        group = group << 6 | (uint32_t)bits;
        if (i % 4)
            out[(*len)++] = (uint8_t)(group >> (6 - 2 * (i % 4)));
    }
    return text.len % 4 != 1;
}
