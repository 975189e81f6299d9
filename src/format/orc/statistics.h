/* statistics.h: what readers skip files, stripes and groups of rows by. liborc's own are not used:
 * they cannot be merged from outside, go wrong at a NaN or a NUL, and hold strings of any length.
 */
#pragma once

#include "column/batch.h"
#include "format/parquet/bounds.h"

/* Of one column. A zeroed one has seen nothing, and a copy of its bytes is as good. */
typedef struct {
    uint64_t count; /* of values that are not NULL */
    uint64_t sum;   /* of true booleans, or of strings' lengths */
    bool has_null;
    extremes range;
} orc_statistics;

/* Adds rows `from` up to `to` of a batch to the statistics of each of the schema's columns.
 * `taken` has a number for each as well: zero them before a batch's first rows, and go in order. */
void orc_statistics_add(const field *schema, const batch *b, size_t from, size_t to, size_t *taken,
                        orc_statistics *columns);

void orc_statistics_merge(const field *type, const orc_statistics *from, orc_statistics *into);

/* Appends a ColumnStatistics message as the field `id`. */
void orc_statistics_write(const field *type, const orc_statistics *s, unsigned id, buf *out);

/* The schema's columns in ORC's order, with the root first. The caller frees the array. */
const field **orc_columns(const field *schema);
