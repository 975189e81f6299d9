#include "format/parquet/values.h"

#include "base/simd_bits.h"
#include "column/batch.h"

const int64_t *ISA(values_to_words)(type_kind kind, const void *values, size_t count, buf *room) {
    if (value_width(kind) == sizeof(int64_t))
        return values;
    int64_t *restrict words = (int64_t *)buf_reserve(room, count * sizeof *words);
    if (kind == TYPE_BOOLEAN)
        for (size_t i = 0; i < count; i++)
            words[i] = ((const uint8_t *)values)[i];
    else if (kind == TYPE_FLOAT)
        for (size_t i = 0; i < count; i++)
            words[i] = (int64_t)((uint64_t)((const uint32_t *)values)[i] << 32);
    else if (kind == TYPE_DECIMAL)
        for (size_t i = 0; i < count; i++)
            words[i] = (int64_t)((const int128 *)values)[i];
    else
        for (size_t i = 0; i < count; i++)
            words[i] = ((const int32_t *)values)[i];
    return words;
}

static void plain_booleans(const int64_t *words, size_t count, buf *page) {
    for (size_t at = 0; at < count; at += 64) {
        uint8_t bytes[64] = {0};
        size_t some = MIN(count - at, 64);
        for (size_t i = 0; i < some; i++)
            bytes[i] = (uint8_t)words[at + i];
        uint64_t bits = equal64(bytes, 1);
        buf_add(page, &bits, (some + 7) / 8);
    }
}

void ISA(values_plain)(physical_type type, const int64_t *words, size_t count, buf *page) {
    if (type == PHYSICAL_BOOLEAN) {
        plain_booleans(words, count, page);
    } else if (physical_width(type) == sizeof *words) {
        buf_add(page, words, count * sizeof *words);
    } else {
        uint8_t *restrict to = buf_reserve(page, count * sizeof(uint32_t));
        unsigned shift = type == PHYSICAL_FLOAT ? 32 : 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t half = (uint32_t)(words[i] >> shift);
            memcpy(to + i * sizeof half, &half, sizeof half);
        }
        page->len += count * sizeof(uint32_t);
    }
}

word_range ISA(values_range)(const int64_t *words, size_t count, bool reals) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t rank = reals ? real_rank(words[i]) : words[i];
        least = MIN(least, rank);
        most = MAX(most, rank);
    }
    return (word_range){least, most};
}

string_sizes ISA(values_measure)(const span *strings, size_t count) {
    size_t bytes = 0, longest = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += strings[i].len;
        longest = MAX(longest, strings[i].len);
    }
    return (string_sizes){bytes, longest};
}

/* Looks no further than a bound keeps. */
ALWAYS_INLINE bool sorts_before(span a, span b) {
    size_t shorter = MIN(MIN(a.len, b.len), BOUND_BYTES);
    size_t same = common_prefix64(a.ptr, b.ptr, SIZE_MAX);
    return LIKELY(same < shorter) ? a.ptr[same] < b.ptr[same] : a.len < b.len;
}

void ISA(values_extremes)(extremes *e, const span *strings, size_t count) {
    span least = e->any ? (span){e->least.head, e->least.len} : strings[0];
    span most = e->any ? (span){e->most.head, e->most.len} : strings[0];
    for (size_t i = 0; i < count; i++) {
        /* The inner loop changes nothing, so no comparison has to wait for the one before. */
        while (i + 1 < count && !sorts_before(strings[i], least) && !sorts_before(most, strings[i]))
            i++;
        if (sorts_before(strings[i], least))
            least = strings[i];
        else if (sorts_before(most, strings[i]))
            most = strings[i];
    }
    memmove(e->least.head, least.ptr, BOUND_BYTES);
    memmove(e->most.head, most.ptr, BOUND_BYTES);
    e->least.len = least.len;
    e->most.len = most.len;
    e->any = true;
}
