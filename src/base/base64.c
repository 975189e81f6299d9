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

bool base64_decode(span text, uint8_t *out, size_t *len) {
    return ISA_CALL(base64_decode)(text, out, len);
}
