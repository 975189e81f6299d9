/* dictionary.h: numbers the distinct values of a column chunk, which are all words (see values.h)
 * or all strings. A zeroed dictionary is empty. */
#pragma once

#include "base/buf.h"
#include "base/isa.h"

enum { DICTIONARY_ENTRIES = UINT16_MAX, DICTIONARY_BYTES = 2 * MIB };

typedef struct {
    buf entries;   /* uint64: a word, or a string's length << 32 | its offset in `strings` */
    buf strings;   /* in the PLAIN encoding */
    buf slots;     /* uint16: an index, or DICTIONARY_ENTRIES where there is none */
    unsigned bits; /* there are 1 << bits slots */
} dictionary;

static inline size_t dictionary_count(const dictionary *d) {
    return d->entries.len / sizeof(uint64_t);
}

static inline int64_t dictionary_word(const dictionary *d, size_t index) {
    return ((const int64_t *)d->entries.ptr)[index];
}

static inline span dictionary_string(const dictionary *d, size_t index) {
    uint64_t entry = (uint64_t)dictionary_word(d, index);
    return (span){d->strings.ptr + (uint32_t)entry, entry >> 32};
}

/* Keeps the memory, and takes no time. */
static inline void dictionary_clear(dictionary *d) {
    d->entries.len = d->strings.len = d->slots.len = 0;
}

/* These write the index of each value. They fail if the dictionary would pass a limit, or if the
 * values collide so much that time would not stay linear. It then has the entries that it had
 * before the call, and must be cleared before the next. */
ISA_DECLARE(bool, dictionary_add_words, dictionary *d, const int64_t *words, size_t count,
            uint16_t *indexes);
ISA_DECLARE(bool, dictionary_add_strings, dictionary *d, const span *strings, size_t count,
            size_t longest, uint16_t *indexes);
