/* values.h: passes over a column's values. Whatever fits in 64 bits is handled as a "word":
 * booleans, integers and decimals as int64, a double as its bits, a float as its bits shifted to
 * the top half. */
#pragma once

#include "base/buf.h"
#include "base/isa.h"
#include "format/parquet/bounds.h"

/* The values of a batch's column as words: the values themselves, or a copy in `room`. */
ISA_DECLARE(const int64_t *, values_to_words, type_kind kind, const void *values, size_t count,
            buf *room);

/* Appends words in the PLAIN encoding. */
ISA_DECLARE(void, values_plain, physical_type type, const int64_t *words, size_t count, buf *page);

typedef struct {
    int64_t least, most; /* for reals, as real_rank gives them */
} word_range;
ISA_DECLARE(word_range, values_range, const int64_t *words, size_t count, bool reals);

typedef struct {
    size_t bytes, longest;
} string_sizes;
ISA_DECLARE(string_sizes, values_measure, const span *strings, size_t count);

/* Widens `e` to take in one string or more. */
ISA_DECLARE(void, values_extremes, extremes *e, const span *strings, size_t count);
