/* unnest.h: a row for each element of an array, with the other columns repeated. One thread uses an
 * unnester at a time. Its output can be another's input. */
#pragma once

#include "column/batch.h"
#include "json/path.h"

#define NO_COLUMN SIZE_MAX

typedef struct {
    const field *schema; /* of the batches that come in */
    int32_t array_id;    /* of a field of kind TYPE_ARRAY that only structs are around */
    json_path path;      /* the same field, by its keys */
    /* An empty or missing array gives no row, in place of one with NULL. A row whose _extra has
     * something at `path`, or in place of a struct around it, is kept all the same. */
    bool drops_empty;
    /* Top-level string columns of JSON objects that follow the rows. In `extra_column` the array is
     * an object with positions as keys, and each row keeps only its own element's part, without the
     * position; it is NULL if nothing is left. In `text_column`, which may be NO_COLUMN, the array
     * is replaced by the row's element, or by null. Their texts are followed by a NUL. */
    size_t extra_column, text_column;
} unnest_options;

/* `schema` with the array's element in place of the array, under the array's name and key. It keeps
 * the element's id. */
field unnest_schema(const field *schema, int32_t array_id);

typedef struct unnester unnester;

/* What `options` points to must outlive it. */
unnester *unnester_new(const unnest_options *options);
void unnester_free(unnester *u);

/* `in` must stay valid until unnester_next has given NULL. */
void unnester_start(unnester *u, const batch *in);

/* The next rows, in order, valid until the next call; NULL after the last. However large the values
 * that are repeated, they come to no more than a few megabytes in a batch, or else it is one row.
 * Elements are borrowed from `in`. The batch is only for reading. */
const batch *unnester_next(unnester *u);
