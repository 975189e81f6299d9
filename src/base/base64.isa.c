#include "base/base64.h"

#include "base/simd_bits.h"

/* Each character's value. One that has none gets its top bit set. */
ALWAYS_INLINE simd_bytes sextets_of(simd_bytes text) {
    simd_bytes upper = text - 'A', lower = text - 'a', digit = text - '0';
    /* Values are counted from 1 here, so that a character of no class ends as 0xFF. */
    return (((simd_bytes)(upper < 26) & (upper + 1)) | ((simd_bytes)(lower < 26) & (lower + 27)) |
            ((simd_bytes)(digit < 10) & (digit + 53)) | ((simd_bytes)(text == '+') & 63) |
            ((simd_bytes)(text == '/') & 64)) -
           1;
}

ALWAYS_INLINE simd_bytes decode_block(simd_bytes text, uint8_t *out) {
    simd_bytes sextets = sextets_of(text);
    store_sextets(out, sextets);
    return sextets;
}

/* Text that does not fill a register goes through a copy, topped up with zero bits. */
static bool decode_short(span text, uint8_t *out) {
    simd_bytes block = (simd_bytes){0} + 'A';
    uint8_t bytes[SIMD_BYTES];
    memcpy(&block, text.ptr, text.len);
    block = decode_block(block, bytes);
    memcpy(out, bytes, text.len * 3 / 4);
    return !simd_high((simd)block);
}

/* Whole groups of four, the last of which ends in `padding` signs. The last register ends with the
 * text, so it overlaps the one before it. */
static bool decode_long(span text, size_t padding, uint8_t *out) {
    size_t last_start = text.len - SIMD_BYTES;
    simd_bytes lanes, seen = {0}, last = (simd_bytes)simd_load(text.ptr + last_start);
    for (size_t i = 0; i < SIMD_BYTES; i++)
        lanes[i] = (uint8_t)i;
    for (size_t i = 0; i < last_start; i += SIMD_BYTES)
        seen |= decode_block((simd_bytes)simd_load(text.ptr + i), out + i / 4 * 3);
    last ^= (simd_bytes)(lanes >= (uint8_t)(SIMD_BYTES - padding)) & ('=' ^ 'A');
    seen |= decode_block(last, out + last_start / 4 * 3);
    return !simd_high((simd)seen);
}

bool ISA(base64_decode)(span text, uint8_t *out, size_t *len) {
    size_t padding = 0, rest = text.len % 4, whole = text.len - rest;
    if (whole && !rest && text.ptr[whole - 1] == '=')
        padding = text.ptr[whole - 2] == '=' ? 2 : 1;
    *len = (text.len - padding) * 3 / 4;
    if (!text.len || rest == 1)
        return !text.len;
    if (text.len < SIMD_BYTES)
        return decode_short((span){text.ptr, text.len - padding}, out);
    return decode_long((span){text.ptr, whole}, padding, out) &&
           (!rest || decode_short((span){text.ptr + whole, rest}, out + whole / 4 * 3));
}
