/* pack.h: bit-packing, lowest bits first, for *.isa.c files. Each call packs `groups` of eight
 * values that fit in `width` bits, returns the end, and may write up to 16 bytes past it. */
#pragma once

#include "base/simd_bits.h"

ALWAYS_INLINE uint8_t *pack8(uint8_t *to, const uint8_t *values, size_t groups, unsigned width) {
    for (size_t i = 0; i < groups; i++, to += width) {
        uint64_t packed = squeeze8(load64(values + 8 * i), width);
        memcpy(to, &packed, sizeof packed);
    }
    return to;
}

/* `width` is 1 or more. */
ALWAYS_INLINE uint8_t *pack16(uint8_t *to, const uint16_t *values, size_t groups, unsigned width) {
    for (size_t i = 0; i < groups; i++, to += width) {
        uint64_t first = squeeze16(load64(values + 8 * i), width);
        uint64_t second = squeeze16(load64(values + 8 * i + 4), width);
        uint64_t low = first | second << 1 << (4 * width - 1), high = second >> (64 - 4 * width);
        memcpy(to, &low, sizeof low);
        memcpy(to + 8, &high, sizeof high);
    }
    return to;
}

enum { PACK64_WIDEST = 56 };

ALWAYS_INLINE uint8_t *pack64(uint8_t *to, const uint64_t *values, size_t groups, unsigned width) {
    uint64_t waiting = 0;
    unsigned filled = 0;
    for (size_t i = 0; i < 8 * groups; i++) {
        waiting |= values[i] << filled;
        memcpy(to, &waiting, sizeof waiting);
        filled += width;
        to += filled / 8;
        waiting >>= filled & ~7U;
        filled %= 8;
    }
    return to;
}
