/* reread.h: a table's files, read back as batches of a later schema. */
#pragma once

#include "table/widen.h"

/* Reads files one call after another, so that DuckDB starts only once. */
typedef struct rereader rereader;

/* `schema` has ids, and is the table's file schema, a part of it or, for Parquet, a later one. It
 * and the table must outlive the rereader. */
MUST_USE rereader *rereader_open(const table_def *t, const field *schema, const char *location,
                                 error *err);
void rereader_close(rereader *r);

/* The rows of the files, in order, with exactly that schema. Fields are matched by name: those that
 * a file lacks, at any depth, are NULL, and numbers are cast. Close the source before the next
 * call.
 */
MUST_USE batch_source *rereader_read(rereader *r, const char *const *paths, size_t count,
                                     error *err);

/* The three calls above, for the folders below this one. */
extern const table_reader duckdb_table_reader;
