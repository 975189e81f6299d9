/* records.h: JSON text on its way to the parser. */
#pragma once

#include "base/span.h"

#define MAX_RECORD_BYTES (64 * MIB)
#define OVERSIZE_REASON "larger than the limit of 64 MB for a record"

/* Whole records, valid or not, with only white space between them; in an array, commas too. */
typedef struct {
    /* Padded, and the byte after the text is writable: the parser puts a NUL there while it runs,
     * and restores what it found. */
    uint8_t *text;
    size_t len;
    /* The records are elements of one array that is the whole input. Its opening bracket has been
     * removed; a closing bracket between records is skipped like a comma. */
    bool in_array;
} record_text;
