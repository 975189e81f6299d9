/* arrow.h: batches from Arrow's C data interface, whose specification fixes these two structs. */
#pragma once

#include "column/batch.h"

typedef struct arrow_schema arrow_schema;
struct arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, child_count;
    arrow_schema **children, *dictionary;
    void (*release)(arrow_schema *schema);
    void *private_data;
};

typedef struct arrow_array arrow_array;
struct arrow_array {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void **buffers;
    arrow_array **children, *dictionary;
    void (*release)(arrow_array *array);
    void *private_data;
};

/* Whether arrays of this Arrow type can fill a column of `type`. Names do not matter. */
bool arrow_type_matches(const arrow_schema *from, const field *type);

/* Replaces the batch's rows with a copy of a struct array whose type matches the batch's schema. */
void batch_from_arrow(batch *b, const arrow_array *rows);
