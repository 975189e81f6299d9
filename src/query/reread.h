/* reread.h: Parquet files that weir wrote, read back as batches of a later schema. */
#pragma once

#include "table/widen.h"

/* Reads files one call after another, so that DuckDB starts only once. */
typedef struct rereader rereader;

/* `schema` is a file schema with ids, and must outlive the rereader. `location` is the table's. */
MUST_USE rereader *rereader_open(const field *schema, const char *location, error *err);
void rereader_close(rereader *r);

/* The rows of the files, in order, with exactly that schema. Fields are matched by name: those that
 * a file lacks, at any depth, are NULL, and numbers are cast. Close the source before the next
 * call.
 */
MUST_USE batch_source *rereader_read(rereader *r, const char *const *paths, size_t count,
                                     error *err);

/* The three calls above, for the folders below this one. */
extern const parquet_reader duckdb_parquet_reader;
