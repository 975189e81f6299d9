/* simd_bits.h: primitives that move bits about and compare short strings, for *.isa.c files. */
#pragma once

#include "base/simd.h"

/* Spreads the low bits of `bits`, in order, over the set bits of `mask`. */
ALWAYS_INLINE uint64_t bits_deposit(uint64_t bits, uint64_t mask) {
#if defined(ISA_IS_AVX512) || defined(ISA_IS_AVX2)
    return _pdep_u64(bits, mask);
#else
    uint64_t spread = 0;
    for (; bits && mask; bits >>= 1, mask &= mask - 1)
        spread |= mask & -mask & -(bits & 1);
    return spread;
#endif
}

/* Closes the gaps between a word's four 16-bit lanes, whose values have `width` bits. */
ALWAYS_INLINE uint64_t squeeze16(uint64_t lanes, unsigned width) {
#if defined(ISA_IS_AVX512) /* on some CPUs that have only AVX2, pext is slower than the shifts */
    return _pext_u64(lanes, 0x0001000100010001U * ((1U << width) - 1));
#else
    lanes = (lanes & 0x0000FFFF0000FFFF) | (lanes & 0xFFFF0000FFFF0000) >> (16 - width);
    return (lanes & 0xFFFFFFFF) | lanes >> 32 << 2 * width;
#endif
}

/* The same for eight 8-bit lanes. */
ALWAYS_INLINE uint64_t squeeze8(uint64_t lanes, unsigned width) {
#if defined(ISA_IS_AVX512)
    return _pext_u64(lanes, 0x0101010101010101U * ((1U << width) - 1));
#else
    lanes = (lanes & 0x00FF00FF00FF00FF) | (lanes & 0xFF00FF00FF00FF00) >> (8 - width);
    return squeeze16(lanes, 2 * width);
#endif
}

/* Copies 64 bytes, adding bit i of `bits` to byte i. No byte may overflow. */
ALWAYS_INLINE void add_bits64(uint8_t *to, const uint8_t *from, uint64_t bits) {
#if defined(ISA_IS_AVX512)
    _mm512_storeu_si512(to, _mm512_sub_epi8(simd_load(from), _mm512_movm_epi8(bits)));
#else
    const uint64_t ones = 0x0101010101010101;
    for (int i = 0; i < 64; i += 8) {
        uint64_t picked = (bits >> i & 0xFF) * ones & 0x8040201008040201;
        uint64_t sum = load64(from + i) + ((picked + 0x7F * ones) >> 7 & ones);
        memcpy(to + i, &sum, sizeof sum);
    }
#endif
}

/* Whether the first `len` bytes, 32 at most, are the same. Reads 32. */
ALWAYS_INLINE bool same_short(const uint8_t *a, const uint8_t *b, size_t len) {
#if defined(ISA_IS_AVX512) || defined(ISA_IS_AVX2)
    __m256i same =
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)a), _mm256_loadu_si256((const void *)b));
    return !_bzhi_u32(~(uint32_t)_mm256_movemask_epi8(same), (unsigned)len);
#else
    uint64_t same = simd_same(simd_load(a), simd_load(b));
    if (len > SIMD_BYTES)
        same |= simd_same(simd_load(a + SIMD_BYTES), simd_load(b + SIMD_BYTES)) << SIMD_BYTES;
    return !(~same & first_bits(len));
#endif
}

/* How many leading bytes are the same, up to `limit` and up to 64. Reads 64. */
ALWAYS_INLINE size_t common_prefix64(const uint8_t *a, const uint8_t *b, size_t limit) {
    size_t same = 0;
    for (size_t i = 0; i < 64 && same == i; i += SIMD_BYTES) {
        uint64_t differ = ~simd_same(simd_load(a + i), simd_load(b + i));
        same += differ ? (size_t)__builtin_ctzll(differ) : 64;
    }
    return MIN(same, limit);
}
