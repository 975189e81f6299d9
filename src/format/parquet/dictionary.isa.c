#include "format/parquet/dictionary.h"

#include "base/simd_bits.h"

enum {
    EMPTY = DICTIONARY_ENTRIES,
    FIRST_BITS = 7,
    MOST_PROBES = 100,
    STRIDE = 256, /* values that are hashed, and their slots fetched, before any is looked up */
};

static const uint64_t MIX[] = {0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93,
                               0xA0761D6478BD642F};

/* What a call's values are known to be. Each kind gets a loop of its own without branches on
 * length, and a string has the same hash in all of them. */
typedef enum { WORDS, UP_TO_16, UP_TO_32, ANY_LENGTH } value_kind;

ALWAYS_INLINE uint32_t hash_word(uint64_t word) {
    return (uint32_t)((word ^ word >> 32) * MIX[0] >> 32);
}

ALWAYS_INLINE uint64_t fold(uint64_t a, uint64_t b) {
    uint128 product = (uint128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Up to 32 bytes. */
ALWAYS_INLINE uint64_t hash_piece(const uint8_t *p, size_t len, bool up_to_16, uint64_t seed) {
    static const uint64_t ones_then_zeros[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const uint8_t *mask = (const uint8_t *)ones_then_zeros + 32 - len;
    uint64_t a = load64(p) & load64(mask), b = load64(p + 8) & load64(mask + 8);
    uint64_t c = up_to_16 ? 0 : load64(p + 16) & load64(mask + 16);
    uint64_t d = up_to_16 ? 0 : load64(p + 24) & load64(mask + 24);
    return fold(a ^ MIX[0], b ^ MIX[1] ^ seed) + fold(c ^ MIX[2], d ^ MIX[3]);
}

ALWAYS_INLINE uint32_t hash_string(span s, value_kind kind) {
    uint64_t hash = 0;
    for (; kind == ANY_LENGTH && s.len > 32; s.ptr += 32, s.len -= 32)
        hash = hash_piece(s.ptr, 32, false, hash);
    return (uint32_t)(hash_piece(s.ptr, s.len, kind == UP_TO_16, hash) >> 32);
}

ALWAYS_INLINE bool same_string(span a, span b, value_kind kind) {
    if (a.len != b.len)
        return false;
    for (; kind == ANY_LENGTH && a.len > 32; a.ptr += 32, b.ptr += 32, a.len -= 32)
        if (!same_short(a.ptr, b.ptr, 32))
            return false;
    return same_short(a.ptr, b.ptr, a.len);
}

ALWAYS_INLINE uint32_t hash_value(const void *values, size_t i, value_kind kind) {
    return kind == WORDS ? hash_word(((const uint64_t *)values)[i])
                         : hash_string(((const span *)values)[i], kind);
}

ALWAYS_INLINE bool is_entry(const dictionary *d, size_t index, const void *values, size_t i,
                            value_kind kind) {
    return kind == WORDS
               ? dictionary_word(d, index) == ((const int64_t *)values)[i]
               : same_string(((const span *)values)[i], dictionary_string(d, index), kind);
}

/* A collision costs a mispredicted branch, so a table is kept sparse while that is cheap. */
static bool is_crowded(const dictionary *d) {
    return dictionary_count(d) << (d->bits < 15 ? 4 : 2) > (size_t)1 << d->bits;
}

static void make_slots(dictionary *d, unsigned bits) {
    size_t mask = ((size_t)1 << bits) - 1, bytes = (mask + 1) * sizeof(uint16_t);
    d->slots.len = 0;
    uint16_t *slots = memset(buf_reserve(&d->slots, bytes), 0xFF, bytes);
    d->slots.len = bytes;
    d->bits = bits;
    for (size_t index = 0; index < dictionary_count(d); index++) {
        uint32_t hash = d->strings.len ? hash_string(dictionary_string(d, index), ANY_LENGTH)
                                       : hash_word((uint64_t)dictionary_word(d, index));
        size_t at = hash >> (32 - bits);
        while (slots[at] != EMPTY)
            at = (at + 1) & mask;
        slots[at] = (uint16_t)index;
    }
}

/* The index of a value that is not in its first slot, or EMPTY on failure. */
ALWAYS_INLINE size_t find_or_add(dictionary *d, uint32_t hash, const void *value, value_kind kind) {
    uint16_t *slots = (uint16_t *)d->slots.ptr;
    size_t at = hash >> (32 - d->bits), index = dictionary_count(d);
    for (int probes = 0; slots[at] != EMPTY; at = (at + 1) & (((size_t)1 << d->bits) - 1)) {
        if (is_entry(d, slots[at], value, 0, kind))
            return slots[at];
        if (++probes == MOST_PROBES)
            return EMPTY;
    }
    if (index == DICTIONARY_ENTRIES)
        return EMPTY;
    uint64_t entry = load64(value);
    if (kind != WORDS) {
        span s = *(const span *)value;
        uint32_t len = (uint32_t)s.len;
        if (d->strings.len + s.len > DICTIONARY_BYTES)
            return EMPTY;
        buf_add(&d->strings, &len, sizeof len);
        entry = (uint64_t)len << 32 | d->strings.len;
        buf_add_span(&d->strings, s);
    }
    buf_add(&d->entries, &entry, sizeof entry);
    slots[at] = (uint16_t)index;
    if (is_crowded(d))
        make_slots(d, MIN(d->bits + 2, 18));
    return index;
}

static NOINLINE size_t add_word(dictionary *d, uint32_t hash, const int64_t *word) {
    return find_or_add(d, hash, word, WORDS);
}

static NOINLINE size_t add_string(dictionary *d, uint32_t hash, const span *string) {
    return find_or_add(d, hash, string, ANY_LENGTH);
}

ALWAYS_INLINE bool add_stride(dictionary *d, const void *values, size_t count, uint16_t *indexes,
                              value_kind kind) {
    dictionary seen = *d; /* a copy can stay in registers while indexes are stored */
    uint32_t hashes[STRIDE];
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_value(values, i, kind);
    for (size_t i = 0; seen.bits > 13 && i < count; i++)
        __builtin_prefetch((const uint16_t *)seen.slots.ptr + (hashes[i] >> (32 - seen.bits)));
    for (size_t i = 0; i < count; i++) {
        size_t index = ((const uint16_t *)seen.slots.ptr)[hashes[i] >> (32 - seen.bits)];
        if (UNLIKELY(index == EMPTY || !is_entry(&seen, index, values, i, kind))) {
            index = kind == WORDS ? add_word(d, hashes[i], (const int64_t *)values + i)
                                  : add_string(d, hashes[i], (const span *)values + i);
            if (index == EMPTY)
                return false;
            seen = *d;
        }
        indexes[i] = (uint16_t)index;
    }
    return true;
}

ALWAYS_INLINE bool add_values(dictionary *d, const void *values, size_t count, uint16_t *indexes,
                              value_kind kind) {
    size_t entries_len = d->entries.len, strings_len = d->strings.len, at = 0;
    if (d->slots.len == 0)
        make_slots(d, FIRST_BITS);
    if (dictionary_count(d) == 1) /* a constant needs no hashing */
        for (const dictionary seen = *d; at < count && is_entry(&seen, 0, values, at, kind); at++)
            indexes[at] = 0;
    for (; at < count; at += STRIDE) {
        size_t offset = at * (kind == WORDS ? sizeof(int64_t) : sizeof(span));
        if (!add_stride(d, (const uint8_t *)values + offset, MIN(count - at, STRIDE), indexes + at,
                        kind)) {
            d->entries.len = entries_len;
            d->strings.len = strings_len;
            return false;
        }
    }
    return true;
}

bool ISA(dictionary_add_words)(dictionary *d, const int64_t *words, size_t count,
                               uint16_t *indexes) {
    return add_values(d, words, count, indexes, WORDS);
}

bool ISA(dictionary_add_strings)(dictionary *d, const span *strings, size_t count, size_t longest,
                                 uint16_t *indexes) {
    if (longest <= 16)
        return add_values(d, strings, count, indexes, UP_TO_16);
    if (longest <= 32)
        return add_values(d, strings, count, indexes, UP_TO_32);
    return longest <= DICTIONARY_BYTES && add_values(d, strings, count, indexes, ANY_LENGTH);
}
