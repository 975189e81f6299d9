/* glue_table.h: between Glue's JSON for a table, and the catalog's definition. */
#pragma once

#include <jansson.h>

#include "table/lake.h"

/* Reads a TableInput as a new table, without looking at the catalog. Errors are ERR_USAGE. Free
 * `out`, whatever the result. */
MUST_USE bool glue_table_read(const char *database, json_t *input, table_def *out, error *err);

/* Makes `stored` what `wanted` says. ERR_USAGE if its files would no longer fit it. A table that
 * Glue did not make can only gain columns. */
MUST_USE bool glue_table_change(table_def *stored, const table_def *wanted, bool has_files,
                                error *err);

/* The table's TableInput: as it was given, or made up for a table that Glue did not make. */
json_t *glue_table_input(const lake *l, const table_def *t);
