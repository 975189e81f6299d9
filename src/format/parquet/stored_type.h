/* stored_type.h: the columns of anyone's Parquet file, as its footer has them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "schema/field.h"

typedef struct stored_type stored_type;
struct stored_type {
    const char *name;
    type_kind kind; /* an unsigned integer is the narrowest type that holds it */
    uint8_t precision, scale;
    bool has_zone;     /* a timestamp that is marked as UTC */
    bool has_nanos;    /* a timestamp that can be finer than weir's */
    bool is_untyped;   /* it holds only NULL */
    bool is_flattened; /* a struct that DuckDB takes for its one field; `other` is then set */
    const char *other; /* the name of a type that weir does not have; then `kind` means nothing */
    stored_type *children; /* as a field's */
    size_t child_count;
};

/* Checks the form of the whole footer, which is without its length and magic, and finds the bytes
 * of its schema. Errors are ERR_INPUT. */
MUST_USE bool footer_find_schema(span footer, span *schema, error *err);

/* Of a footer whose form has been checked. */
uint64_t footer_rows(span footer);

/* `out` is a struct of the columns, and lives in `memory`. */
MUST_USE bool stored_type_read(span schema, arena *memory, stored_type *out, error *err);
