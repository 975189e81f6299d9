/* notes.h: what the footer is told of a block: for each leaf column, how many pages it has and a
 * note on each, in the order of the file. Notes hold no offsets, and never leave the process. */
#pragma once

#include "format/parquet/bounds.h"

typedef struct {
    page_type type;
    page_encoding encoding;
    uint64_t stored_bytes, plain_bytes; /* with and without compression; both count the header */
    uint64_t rows, entries, nulls;
    bool bounded;
    bound lower, upper;
} page_note;

void note_add(buf *notes, const page_note *note);
void note_take(const uint8_t **notes, page_note *note);
