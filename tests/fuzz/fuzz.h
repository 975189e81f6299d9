/* fuzz.h: what the fuzz targets share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "schema/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);        \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

static inline field schema_of(const char *text) {
    field schema;
    error err;
    REQUIRE(schema_parse(span_of(text), &schema, &err));
    return schema;
}

/* The parser and the formats take a schema that ends in _extra, and has ids. */
static inline void complete_schema(field *schema) {
    field_add(schema, EXTRA_COLUMN, TYPE_STRING);
    schema_assign_ids(schema);
}
