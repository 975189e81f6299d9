/* runs.h: Parquet's hybrid of run lengths and bit-packing, for levels and dictionary indexes.
 * Only long runs are written as runs: short ones would save little, and cost a branch a value. */
#pragma once

#include "base/buf.h"
#include "base/isa.h"

enum { LEVEL_GROUP = 64 };

/* Encodes a page's levels as they come. Set `width` and zero the rest. At most one of `run` and
 * `waiting` is not zero. */
typedef struct {
    buf out;
    size_t run;    /* repeats of `value` that are not written yet */
    size_t packed; /* groups of eight under the header that `out` ends with; 0 after a run */
    uint8_t value, width, waiting;
    uint8_t group[LEVEL_GROUP];
} level_runs;

/* `levels` is padded. */
ISA_DECLARE(void, runs_add, level_runs *r, const uint8_t *levels, size_t count);
ISA_DECLARE(void, runs_repeat, level_runs *r, uint8_t level, size_t count);

/* Appends the levels as a data page has them, their length first, and starts afresh. */
ISA_DECLARE(void, runs_finish, level_runs *r, buf *page);

/* Appends the width and the indexes. It overwrites the padding that follows them. */
ISA_DECLARE(void, runs_of_indexes, uint16_t *indexes, size_t count, unsigned width, buf *page);
