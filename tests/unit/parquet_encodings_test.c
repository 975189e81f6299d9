/* Each encoding, on each instruction set, against a plain decoder written from the format. */
#include "check.h"
#include "format/parquet/delta.h"
#include "format/parquet/dictionary.h"
#include "format/parquet/levels.h"
#include "format/parquet/runs.h"
#include "format/parquet/varint.h"

enum { MOST = 3000, ROUNDS = 200 };

static uint64_t seed;

static uint64_t draw(void) {
    uint64_t x = seed += 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

static uint64_t read_bits(const uint8_t *from, size_t index, unsigned width) {
    uint64_t value = 0;
    for (size_t i = 0, bit = index * width; i < width; i++, bit++)
        value |= (uint64_t)(from[bit / 8] >> bit % 8 & 1) << i;
    return value;
}

static bool runs_hold(span bytes, unsigned width, const uint16_t *want, size_t count) {
    const uint8_t *p = bytes.ptr;
    for (size_t at = 0; at < count;) {
        uint64_t header = varint_take(&p), packed = header & 1, len = header >> 1;
        for (size_t i = 0; i < (packed ? len * 8 : len); i++, at++)
            if (at < count ? read_bits(p, packed ? i : 0, width) != want[at] : !packed)
                return false;
        p += packed ? len * width : (width + 7) / 8;
    }
    return p == bytes.ptr + bytes.len;
}

/* Stretches of noise and of repeats, long and short. */
static size_t draw_runs(uint16_t *values, unsigned width) {
    size_t count = 1 + draw() % MOST;
    for (size_t at = 0; at < count;) {
        uint64_t repeats = draw() % 2, longest = draw() % 4 ? 80 : 900, value = draw();
        for (size_t left = 1 + draw() % longest; left && at < count; left--)
            values[at++] = (uint16_t)((repeats ? value : draw()) >> (64 - width));
    }
    return count;
}

static void levels_round_trip(void) {
    for (uint8_t width = 1; width <= 8; width++) {
        level_runs runs = {.width = width};
        buf page = {0};
        for (int round = 0; round < ROUNDS / 4; round++, page.len = 0) {
            uint16_t want[MOST];
            uint8_t bytes[MOST + PADDING] = {0};
            size_t count = draw_runs(want, width);
            for (size_t i = 0; i < count; i++)
                bytes[i] = (uint8_t)want[i];
            for (size_t at = 0, len; at < count; at += len) {
                len = 1 + draw() % 150;
                len = MIN(len, count - at);
                if (memcmp(bytes + at, bytes + at + 1, len - 1) == 0 && draw() % 4)
                    ISA_CALL(runs_repeat)(&runs, bytes[at], len);
                else
                    ISA_CALL(runs_add)(&runs, bytes + at, len);
            }
            ISA_CALL(runs_finish)(&runs, &page);
            CHECK(load32(page.ptr) == page.len - 4, "width %d", width);
            CHECK(runs_hold((span){page.ptr + 4, page.len - 4}, width, want, count), "width %d",
                  width);
        }
        buf_free(&runs.out);
        buf_free(&page);
    }
}

static void indexes_round_trip(void) {
    buf page = {0};
    for (unsigned round = 0; round < ROUNDS; round++, page.len = 0) {
        uint16_t indexes[MOST + PADDING];
        unsigned width = 1 + round % 16;
        size_t count = draw_runs(indexes, width);
        ISA_CALL(runs_of_indexes)(indexes, count, width, &page);
        CHECK(page.ptr[0] == width, "width %u", width);
        CHECK(runs_hold((span){page.ptr + 1, page.len - 1}, width, indexes, count), "width %u",
              width);
    }
    buf_free(&page);
}

static uint64_t take_signed(const uint8_t **p) {
    uint64_t folded = varint_take(p);
    return folded >> 1 ^ -(folded & 1);
}

static bool deltas_hold(span bytes, const int64_t *want, size_t count, bool narrow) {
    const uint8_t *p = bytes.ptr;
    size_t block = varint_take(&p), miniblocks = varint_take(&p), each = block / miniblocks;
    bool right = varint_take(&p) == count;
    uint64_t value = take_signed(&p);
    right &= (int64_t)value == want[0];
    for (size_t at = 1; at < count;) {
        uint64_t least = take_signed(&p);
        const uint8_t *width = p;
        p += miniblocks;
        for (size_t m = 0; m < miniblocks && at < count; p += each * width[m++] / 8) {
            right &= width[m] <= (narrow ? 32 : 64);
            for (size_t i = 0; i < each && at < count; i++) {
                value += least + read_bits(p, i, width[m]);
                right &= (narrow ? (int32_t)value : (int64_t)value) == want[at++];
            }
        }
    }
    return right && p == bytes.ptr + bytes.len;
}

static void deltas_round_trip(void) {
    buf page = {0};
    for (unsigned round = 0; round < 4 * 64; round++, page.len = 0) {
        int64_t values[400] = {0};
        bool narrow = round / 64 % 2;
        size_t count = 1 + draw() % COUNT(values);
        for (size_t i = 0; i < count; i++) {
            int64_t value = (int64_t)draw() >> round % 64;
            values[i] = narrow ? (int32_t)value : value;
        }
        ISA_CALL(delta_encode)(values, count, narrow, &page);
        CHECK(deltas_hold(buf_span(&page), values, count, narrow), "round %u", round);
    }
    buf_free(&page);
}

static void fields_add_their_presence_to_the_levels(void) {
    buf room = {0};
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t parent[500 + PADDING] = {0}, present[500 + PADDING] = {0}, want[500] = {0};
        size_t entries = 1 + draw() % COUNT(want), slots = 0, count = 0;
        for (size_t i = 0; i < entries; i++) {
            parent[i] = i ? (uint8_t)(draw() % 4) : 2;
            bool here = parent[i] == 3 && draw() % 3;
            if (parent[i] >= 2)
                present[slots++] = here;
            count += here;
            want[i] = parent[i] + here;
        }
        CHECK(ISA_CALL(levels_count_present)(present, slots) == count, "round %d", round);
        levels l = {.entries = entries, .definition = parent, .slot_level = 2};
        ISA_CALL(levels_enter_field)(&l, present, slots, count, &room);
        CHECK(memcmp(l.definition, want, entries) == 0, "round %d", round);
    }
    buf_free(&room);
}

/* The strings differ only in length or in one byte, and lie among different neighbours. */
static void strings_keep_their_index_whatever_surrounds_them(void) {
    enum { LONGEST = 100 };
    dictionary d = {0};
    for (size_t pass = 0; pass < 2; pass++) {
        size_t next = 0;
        for (size_t len = 0; len <= LONGEST; len++) {
            for (size_t odd = 0; odd <= len; odd++, next++) {
                uint8_t text[LONGEST + PADDING];
                memset(text, (int)draw(), sizeof text);
                memset(text, 0, len);
                text[odd] = 1;
                uint16_t index = 0;
                bool added = ISA_CALL(dictionary_add_strings)(&d, &(span){text, len}, 1,
                                                              pass ? LONGEST : len, &index);
                CHECK(added && index == next, "length %zu, byte %zu", len, odd);
            }
        }
    }
    buf_free(&d.entries);
    buf_free(&d.strings);
    buf_free(&d.slots);
}

static void a_full_dictionary_keeps_what_it_had(void) {
    dictionary d = {0};
    int64_t words[1000];
    uint16_t indexes[COUNT(words)];
    size_t added = 0;
    for (;; added += COUNT(words)) {
        for (size_t i = 0; i < COUNT(words); i++)
            words[i] = (int64_t)(added + i) * 1000;
        if (!ISA_CALL(dictionary_add_words)(&d, words, COUNT(words), indexes))
            break;
        CHECK(indexes[7] == added + 7 && dictionary_word(&d, indexes[7]) == words[7], "%zu", added);
    }
    CHECK(added + COUNT(words) > DICTIONARY_ENTRIES, "gave up at %zu", added);
    CHECK(dictionary_count(&d) == added, "%zu entries", dictionary_count(&d));
    buf_free(&d.entries);
    buf_free(&d.slots);
}

int main(void) {
    for (isa which = ISA_PORTABLE; which < ISA_COUNT; which++) {
        if (!isa_supported(which))
            continue;
        isa_active = which;
        RUN(levels_round_trip);
        RUN(indexes_round_trip);
        RUN(deltas_round_trip);
        RUN(fields_add_their_presence_to_the_levels);
        RUN(strings_keep_their_index_whatever_surrounds_them);
        RUN(a_full_dictionary_keeps_what_it_had);
    }
    return test_summary();
}
