/* vectors.h: weir's types and columns as DuckDB's. */
#pragma once

#include "column/batch.h"
#include "query/duckdb_api.h"

/* The type that sql_add_type names. The caller destroys it. */
duck_type *vector_type_of(const field *type);

/* How far a column has been copied. */
typedef struct vector_cursor vector_cursor;
struct vector_cursor {
    size_t slot, value;
    vector_cursor *children;
};

/* One at the start of such a column, in `memory`. */
vector_cursor vector_cursor_new(const field *type, arena *memory);

/* Copies the column's next `count` slots to the start of a fresh vector. */
void vector_fill(duck_vector *out, const column *c, vector_cursor *at, size_t count);
