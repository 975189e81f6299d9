#include "format/parquet/runs.h"

#include "format/parquet/pack.h"
#include "format/parquet/varint.h"

enum { MOST_PACKED = 63 /* groups that a header of one byte can count */, INDEX_GROUP = 32 };

static void write_run(level_runs *r) {
    varint_add(&r->out, r->run << 1);
    buf_add_byte(&r->out, r->value);
    r->run = r->packed = 0;
}

ALWAYS_INLINE void write_packed(level_runs *r, const uint8_t *levels, size_t groups) {
    uint8_t *to = buf_reserve(&r->out, 1 + LEVEL_GROUP);
    if (r->packed == 0 || r->packed + groups > MOST_PACKED) {
        r->packed = 0;
        to++;
    }
    uint8_t *header = to - r->packed * r->width - 1;
    r->packed += groups;
    *header = (uint8_t)(r->packed << 1 | 1);
    r->out.len = (size_t)(pack8(to, levels, groups, r->width) - r->out.ptr);
}

ALWAYS_INLINE void add_group(level_runs *r, const uint8_t *levels) {
    if (equal64(levels, levels[0]) == UINT64_MAX) {
        r->run = LEVEL_GROUP;
        r->value = levels[0];
    } else {
        write_packed(r, levels, LEVEL_GROUP / 8);
    }
}

void ISA(runs_add)(level_runs *r, const uint8_t *levels, size_t count) {
    size_t at = 0;
    if (r->waiting) {
        uint8_t joined[2 * LEVEL_GROUP];
        memcpy(joined, r->group, LEVEL_GROUP);
        memcpy(joined + r->waiting, levels, LEVEL_GROUP);
        at = LEVEL_GROUP - r->waiting;
        if (count < at) {
            memcpy(r->group, joined, LEVEL_GROUP);
            r->waiting += (uint8_t)count;
            return;
        }
        r->waiting = 0;
        add_group(r, joined);
    }
    while (at < count) {
        size_t left = count - at;
        if (r->run) {
            uint64_t others = ~equal64(levels + at, r->value) & first_bits(left);
            size_t same = others ? (size_t)__builtin_ctzll(others) : MIN(left, LEVEL_GROUP);
            r->run += same;
            at += same;
            if (others)
                write_run(r);
        } else if (left >= LEVEL_GROUP) {
            add_group(r, levels + at);
            at += LEVEL_GROUP;
        } else {
            memcpy(r->group, levels + at, LEVEL_GROUP);
            r->waiting = (uint8_t)left;
            return;
        }
    }
}

void ISA(runs_repeat)(level_runs *r, uint8_t level, size_t count) {
    if (r->waiting) {
        uint8_t same[2 * LEVEL_GROUP];
        memset(same, level, sizeof same);
        size_t filling = MIN(count, (size_t)LEVEL_GROUP - r->waiting);
        ISA(runs_add)(r, same, filling);
        count -= filling;
        if (!count)
            return;
    }
    if (r->run && r->value != level)
        write_run(r);
    r->value = level;
    r->run += count;
}

void ISA(runs_finish)(level_runs *r, buf *page) {
    if (r->run)
        write_run(r);
    if (r->waiting) {
        memset(r->group + r->waiting, 0, LEVEL_GROUP - r->waiting);
        write_packed(r, r->group, (r->waiting + 7U) / 8);
    }
    uint32_t len = (uint32_t)r->out.len;
    buf_add(page, &len, sizeof len);
    buf_add_span(page, buf_span(&r->out));
    r->out.len = r->packed = r->waiting = 0;
}

/* Whether a group of indexes equals itself one place on. */
ALWAYS_INLINE bool starts_run(const uint16_t *indexes) {
    return common_prefix64((const uint8_t *)indexes, (const uint8_t *)(indexes + 1), 64) == 64;
}

void ISA(runs_of_indexes)(uint16_t *indexes, size_t count, unsigned width, buf *page) {
    /* Repeating the last index lets a short page of one value be a run, and pads the last group. */
    for (size_t i = 0; count && i <= INDEX_GROUP; i++)
        indexes[count + i] = indexes[count - 1];
    uint8_t *to = buf_reserve(page, 3 * count + 64);
    *to++ = (uint8_t)width;
    for (size_t at = 0, end = 0; at < count; at = end) {
        if (starts_run(indexes + at)) {
            while (end < count && starts_run(indexes + end))
                end += INDEX_GROUP;
            while (end < count && indexes[end] == indexes[at])
                end++;
            to = varint_put(to, (MIN(end, count) - at) << 1);
            memcpy(to, indexes + at, sizeof *indexes);
            to += (width + 7) / 8;
        } else {
            while (end < count && !starts_run(indexes + end))
                end += INDEX_GROUP;
            size_t groups = (MIN(end, count) - at + 7) / 8;
            to = pack16(varint_put(to, groups << 1 | 1), indexes + at, groups, width);
        }
    }
    page->len = (size_t)(to - page->ptr);
}
