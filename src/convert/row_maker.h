/* row_maker.h: from a parser's batch to the unnested rows, each with what it needs to know of the
 * record that it came from. One thread uses a maker at a time. */
#pragma once

#include "convert/shaping.h"
#include "json/parser.h"

typedef struct {
    const batch *batch;
    const column *extra;
    /* A value for each row, or NULL if it was not asked for. */
    const span *records;
    const span *texts; /* the row as JSON, after pivots and unnests */
    const int64_t *arrivals;
} made_rows;

typedef struct {
    bool records, texts, arrivals;
} row_needs;

typedef struct row_maker row_maker;

/* `plan` must outlive it. */
row_maker *row_maker_new(const shaping *plan, row_needs needs);
void row_maker_free(row_maker *m);

/* Of its batches. The records' text is the column RAW_FIELD_ID. */
const field *row_maker_schema(const row_maker *m);

/* `done` has its records noted, and must stay valid until row_maker_next has given NULL. Rows
 * without an arrival of their own get `now`. */
void row_maker_start(row_maker *m, const parsed *done, int64_t now);

/* The next rows, valid until the next call; NULL after the last. */
const made_rows *row_maker_next(row_maker *m);
