/* schema.h: a schema as Parquet's metadata describes it. */
#pragma once

#include "format/parquet/spec.h"
#include "format/parquet/thrift.h"

typedef struct {
    physical_type type;
    size_t depth;                /* names in its path */
    size_t path_start, path_len; /* in `paths` */
} parquet_leaf;

typedef struct {
    buf elements; /* SchemaElement structs, depth first */
    size_t element_count;
    buf paths; /* names as the items of a Thrift list */
    parquet_leaf *leaves;
    size_t leaf_count;
} parquet_schema;

/* Of the first `columns` of the schema. */
parquet_schema parquet_schema_make(const field *schema, size_t columns);
void parquet_schema_free(parquet_schema *s);
