/* result_types.h: the weir type that each of DuckDB's becomes. What weir has no type for, such as
 * an interval or a UUID, becomes DuckDB's text for it. */
#pragma once

#include "query/duckdb_api.h"

typedef enum {
    RESULT_FOR_FILE,
    /* A timestamp without a zone becomes text too, so that it is not printed as one in UTC. */
    RESULT_FOR_TEXT,
} result_use;

/* Appends a column to `schema`, under a name that no other has, and destroys `type`. Returns
 * whether DuckDB must cast the values to that column's type. */
bool result_column_add(field *schema, const char *name, duck_type *type, result_use use);
