/* pages.h: the finished pages of a row group. Those of all its columns share one buffer, in the
 * order they were made, so that its memory serves whichever columns have the data. */
#pragma once

#include "format/codec.h"
#include "format/parquet/notes.h"

/* Set the compressor's codec and zero the rest. */
typedef struct {
    buf bytes;
    buf header;
    compressor compressor;
} page_store;

typedef struct {
    size_t offset, len; /* in `bytes` */
} page_place;

/* Snappy costs more than all the rest of the writer, so a column whose pages barely shrink stores
 * them as they are, and tries again ever more rarely. This remembers how it went. */
typedef struct {
    uint8_t failures, pages_to_skip;
} shrink_record;

/* Adds a page whose body is `head` and then `tail`, which it empties, and fills in the note's
 * sizes. */
page_place pages_add(page_store *s, page_note *note, span head, buf *tail, shrink_record *record);

void pages_free(page_store *s);
