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

/* A register as bytes, for C's own operators. */
typedef uint8_t simd_bytes __attribute__((vector_size(SIMD_BYTES)));

/* Joins each four 6-bit values into three bytes, high bits first. It may write SIMD_BYTES bytes. */
ALWAYS_INLINE void store_sextets(uint8_t *to, simd_bytes sextets) {
#if defined(ISA_IS_AVX512) || defined(ISA_IS_AVX2)
    const __m128i order = _mm_setr_epi8(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, -1, -1, -1, -1);
#endif
#if defined(ISA_IS_AVX512)
    __m512i v = _mm512_maddubs_epi16((__m512i)sextets, _mm512_set1_epi16(1 << 8 | 64));
    v = _mm512_madd_epi16(v, _mm512_set1_epi32(1 << 16 | 4096));
    v = _mm512_shuffle_epi8(v, _mm512_broadcast_i32x4(order));
    __m512i words = _mm512_setr_epi32(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 3, 3, 3, 3);
    _mm512_storeu_si512(to, _mm512_permutexvar_epi32(words, v));
#elif defined(ISA_IS_AVX2)
    __m256i v = _mm256_maddubs_epi16((__m256i)sextets, _mm256_set1_epi16(1 << 8 | 64));
    v = _mm256_madd_epi16(v, _mm256_set1_epi32(1 << 16 | 4096));
    v = _mm256_shuffle_epi8(v, _mm256_broadcastsi128_si256(order));
    v = _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 3, 3));
    _mm256_storeu_si256((void *)to, v);
#else
    typedef uint32_t words __attribute__((vector_size(SIMD_BYTES)));
    words v = (words)sextets;
    v = (v & 0x3F) << 2 | (v >> 12 & 0x03) | (v & 0x0F00) << 4 | (v >> 10 & 0x0F00) |
        (v & 0x030000) << 6 | (v >> 8 & 0x3F0000);
    for (size_t i = 0; i < SIMD_BYTES / 4; i++)
        memcpy(to + 3 * i, &(uint32_t){v[i]}, 4);
#endif
}
