/* delimited.h: the lines of a text file as batches, by the rules of LazySimpleSerDe or
 * OpenCSVSerde. One thread uses a reader at a time, for one file after another. */
#pragma once

#include "column/batch.h"
#include "store/input.h"
#include "table/storage.h"

typedef struct delimited delimited;

/* `places` has, for each column of `schema`, its place in a line. All are borrowed. */
delimited *delimited_new(const table_storage *rules, const field *schema, const size_t *places);
void delimited_free(delimited *d);

MUST_USE bool delimited_start(delimited *d, const input *in, error *err);

/* Sets `*out` to NULL at the file's end, and before the first file. Errors name the file. */
MUST_USE bool delimited_next(delimited *d, const batch **out, error *err);
