/* simd.h: the vector primitives, for *.isa.c files. Only this file knows the instruction sets.
 * A `simd` holds SIMD_BYTES bytes. A comparison gives a mask whose bit i stands for byte i. */
#pragma once

#include "base/isa.h"

#if defined(ISA_IS_AVX512)
#include <immintrin.h>
enum { SIMD_BYTES = 64 };
typedef __m512i simd;

ALWAYS_INLINE simd simd_load(const void *p) {
    return _mm512_loadu_si512(p);
}
ALWAYS_INLINE simd simd_splat(uint8_t byte) {
    return _mm512_set1_epi8((char)byte);
}
ALWAYS_INLINE uint64_t simd_same(simd a, simd b) {
    return _mm512_cmpeq_epi8_mask(a, b);
}
/* Bytes from `low` to `high`, both included. */
ALWAYS_INLINE uint64_t simd_between(simd v, uint8_t low, uint8_t high) {
    return _mm512_cmple_epu8_mask(_mm512_sub_epi8(v, simd_splat(low)), simd_splat(high - low));
}
/* Bytes of 0x80 and up. */
ALWAYS_INLINE uint64_t simd_high(simd v) {
    return _mm512_movepi8_mask(v);
}
/* What ends the plain text of a JSON string: a quote, a backslash or a control character. */
ALWAYS_INLINE uint64_t simd_text_stops(simd v) {
    /* Flipping one bit moves the quote to just above the control characters. */
    simd flipped = _mm512_xor_si512(v, simd_splat(2));
    return _kor_mask64(_mm512_cmple_epu8_mask(flipped, simd_splat('"' ^ 2)),
                       _mm512_cmpeq_epi8_mask(v, simd_splat('\\')));
}

#else
#if defined(ISA_IS_AVX2)
#include <immintrin.h>
enum { SIMD_BYTES = 32 };
#elif defined(ISA_IS_NEON)
#include <arm_neon.h>
enum { SIMD_BYTES = 16 };
#else
enum { SIMD_BYTES = 16 };
#endif
typedef uint8_t simd __attribute__((vector_size(SIMD_BYTES)));

ALWAYS_INLINE simd simd_load(const void *p) {
    simd v;
    memcpy(&v, p, sizeof v);
    return v;
}
ALWAYS_INLINE simd simd_splat(uint8_t byte) {
    return (simd){0} + byte;
}
ALWAYS_INLINE uint64_t simd_high(simd v) {
#if defined(ISA_IS_AVX2)
    return (uint32_t)_mm256_movemask_epi8((__m256i)v);
#elif defined(ISA_IS_NEON)
    /* Each step folds pairs of lanes into one, until each half's eight bits share a byte. */
    uint16x8_t bits = vreinterpretq_u16_u8(vshrq_n_u8(v, 7));
    uint32x4_t pairs = vreinterpretq_u32_u16(vsraq_n_u16(bits, bits, 7));
    uint64x2_t fours = vreinterpretq_u64_u32(vsraq_n_u32(pairs, pairs, 14));
    uint8x16_t eights = vreinterpretq_u8_u64(vsraq_n_u64(fours, fours, 28));
    return vgetq_lane_u8(eights, 0) | (uint64_t)vgetq_lane_u8(eights, 8) << 8;
#else
    const uint64_t tops = 0x8080808080808080, gather = 0x0002040810204081;
    uint64_t low = load64(&v), high = load64((const uint8_t *)&v + 8);
    return (low & tops) * gather >> 56 | (high & tops) * gather >> 56 << 8;
#endif
}
ALWAYS_INLINE uint64_t simd_same(simd a, simd b) {
    return simd_high((simd)(a == b));
}
ALWAYS_INLINE uint64_t simd_between(simd v, uint8_t low, uint8_t high) {
    return simd_high((simd)(v - low <= (uint8_t)(high - low)));
}
ALWAYS_INLINE uint64_t simd_text_stops(simd v) {
    return simd_high((simd)(((v ^ 2) <= ('"' ^ 2)) | (v == '\\')));
}
#endif

#define SIMD_ALL (UINT64_MAX >> (64 - SIMD_BYTES))

ALWAYS_INLINE uint64_t simd_equal(simd v, uint8_t byte) {
    return simd_same(v, simd_splat(byte));
}

/* The same comparisons over 64 bytes at p, whatever the width of a register. */
ALWAYS_INLINE uint64_t equal64(const uint8_t *p, uint8_t byte) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += SIMD_BYTES)
        mask |= simd_equal(simd_load(p + i), byte) << i;
    return mask;
}
ALWAYS_INLINE uint64_t between64(const uint8_t *p, uint8_t low, uint8_t high) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += SIMD_BYTES)
        mask |= simd_between(simd_load(p + i), low, high) << i;
    return mask;
}
ALWAYS_INLINE uint64_t high64(const uint8_t *p) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += SIMD_BYTES)
        mask |= simd_high(simd_load(p + i)) << i;
    return mask;
}

/* A mask of the first `count` bits, all of them from 64 up. */
ALWAYS_INLINE uint64_t first_bits(size_t count) {
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

/* Over 32 bytes, which is enough for a number and crosses fewer cache lines. */
ALWAYS_INLINE uint32_t between32(const uint8_t *p, uint8_t low, uint8_t high) {
#if defined(ISA_IS_AVX512)
    __m256i v = _mm256_sub_epi8(_mm256_loadu_si256((const void *)p), _mm256_set1_epi8((char)low));
    return _mm256_cmple_epu8_mask(v, _mm256_set1_epi8((char)(high - low)));
#else
    uint64_t mask = 0;
    for (int i = 0; i < 32; i += SIMD_BYTES)
        mask |= simd_between(simd_load(p + i), low, high) << i;
    return (uint32_t)mask;
#endif
}

/* The value of the `count` digits, 19 at most, that end at `end`. With `has_point`, one other byte
 * stands before the last `decimals` of them. */
ALWAYS_INLINE uint64_t digits_value(const uint8_t *end, size_t count, bool has_point,
                                    size_t decimals) {
#if defined(ISA_IS_AVX512) || defined(ISA_IS_AVX2)
    /* From window + n, the last n bytes are '0' and the others 0xFF. */
    static const _Alignas(64) uint64_t window[8] = {
        UINT64_MAX,         UINT64_MAX,         UINT64_MAX,         UINT64_MAX,
        0x3030303030303030, 0x3030303030303030, 0x3030303030303030, 0x3030303030303030};
    const uint8_t *zeros = (const uint8_t *)window;
    __m256i v = _mm256_loadu_si256((const void *)(end - 32));
    v = _mm256_blendv_epi8(v, _mm256_loadu_si256((const void *)(end - 32 - has_point)),
                           _mm256_loadu_si256((const void *)(zeros + decimals)));
    v = _mm256_subs_epu8(v, _mm256_loadu_si256((const void *)(zeros + count)));
    v = _mm256_maddubs_epi16(v, _mm256_set1_epi16(1 << 8 | 10));
    v = _mm256_madd_epi16(v, _mm256_set1_epi32(1 << 16 | 100));
    v = _mm256_madd_epi16(_mm256_packus_epi32(v, v), _mm256_set1_epi32(1 << 16 | 10000));
    uint64_t high = (uint64_t)_mm256_extract_epi64(v, 0),
             low = (uint64_t)_mm256_extract_epi64(v, 2);
    return (high >> 32) * 10000000000000000 + (uint32_t)low * (uint64_t)100000000 + (low >> 32);
#else
    uint64_t value = 0;
    for (size_t left = count; left > decimals; left--)
        value = value * 10 + (*(end - left - has_point) & 15);
    for (size_t left = decimals; left; left--)
        value = value * 10 + (*(end - left) & 15);
    return value;
#endif
}
