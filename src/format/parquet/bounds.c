#include "format/parquet/bounds.h"

#include "format/parquet/thrift.h"

static bool is_continuation(uint8_t byte) {
    return (byte & 0xC0) == 0x80;
}

/* Drops the last character, whole or not. */
static void drop_last(bound *b, bool text) {
    do
        b->len--;
    while (text && b->len && is_continuation(b->key[b->len]));
}

static bound string_bound(const extreme *e, bool text) {
    bound b = {.len = (uint8_t)MIN(e->len, BOUND_BYTES), .exact = e->len <= BOUND_BYTES};
    memcpy(b.key, e->head, BOUND_BYTES);
    if (!b.exact && text)
        drop_last(&b, text);
    return b;
}

/* Makes a prefix greater than every string that starts with it. Text stays UTF-8. */
static bool round_up(bound *b, bool text) {
    for (; b->len; drop_last(b, text)) {
        uint8_t *last = &b->key[b->len - 1];
        if (text ? *last != 0x7F && *last != 0xBF : *last != 0xFF) {
            ++*last;
            return true;
        }
    }
    static const uint8_t last_character[] = {0xF4, 0x8F, 0xBF, 0xBF};
    if (!text || b->key[0] >= last_character[0])
        return false;
    memcpy(b->key, last_character, sizeof last_character);
    b->len = sizeof last_character;
    return true;
}

/* Big-endian, with the sign bit turned over. */
static void number_bound(bound *b, int128 rank, physical_type type) {
    uint64_t halves[2] = {__builtin_bswap64((uint64_t)(rank >> 64)),
                          __builtin_bswap64((uint64_t)rank)};
    b->len = type == PHYSICAL_FIXED ? 16 : 8;
    b->exact = true;
    memcpy(b->key, type == PHYSICAL_FIXED ? &halves[0] : &halves[1], b->len);
    b->key[0] ^= 0x80;
}

bool bounds_make(const field *leaf, const extremes *e, bound *lower, bound *upper) {
    physical_type type = physical_type_of(leaf);
    if (type == PHYSICAL_BYTES) {
        bool text = leaf->kind == TYPE_STRING;
        *lower = string_bound(&e->least, text);
        *upper = string_bound(&e->most, text);
        return upper->exact || round_up(upper, text);
    }
    int128 least = e->least.rank, most = e->most.rank;
    if (physical_is_real(type)) {
        int64_t infinity = type == PHYSICAL_FLOAT ? 0x7F80000000000000 : 0x7FF0000000000000;
        if (most > infinity || least < ~infinity)
            return false;
        /* The format wants a zero written as -0 below and +0 above. */
        int64_t minus_zero = real_rank(INT64_MIN);
        least = least == 0 ? minus_zero : least;
        most = most == minus_zero ? 0 : most;
    }
    number_bound(lower, least, type);
    number_bound(upper, most, type);
    return true;
}

int bound_compare(const bound *a, const bound *b) {
    int order = memcmp(a->key, b->key, MIN(a->len, b->len));
    return order ? order : a->len - b->len;
}

void bound_write(const bound *b, physical_type type, buf *out) {
    if (type == PHYSICAL_BYTES || type == PHYSICAL_FIXED) {
        thrift_item_binary(out, (span){b->key, b->len});
        if (type == PHYSICAL_FIXED)
            out->ptr[out->len - b->len] ^= 0x80;
        return;
    }
    int64_t word = (int64_t)__builtin_bswap64(load64(b->key) ^ 0x80);
    if (physical_is_real(type))
        word = real_rank(word) >> (type == PHYSICAL_FLOAT ? 32 : 0);
    size_t len = type == PHYSICAL_BOOLEAN ? 1 : physical_width(type);
    thrift_item_binary(out, (span){(const uint8_t *)&word, len});
}
