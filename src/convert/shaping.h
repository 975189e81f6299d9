/* shaping.h: a shape applied to a schema: the columns that there are after each step. */
#pragma once

#include "convert/shape.h"

typedef struct {
    const shape *shape;
    field records; /* the schema given, with ids */
    field parsed;  /* what the parser fills: with placeholders, without formulas, and with _extra */
    int32_t *array_ids; /* beside the shape's unnests; 0 where the records have no such array */
    field unselected;   /* `parsed` once unnested, with the formulas' struct in place of _extra */
    field rows;         /* the columns that come out, placeholders included */
} shaping;

enum { RAW_FIELD_ID = FIRST_BUILT_ID };

/* `schema` has been settled by the shape's wants. The shape must outlive the result. */
void shaping_init(shaping *s, const shape *from, const field *schema, bool is_guess,
                  bool for_table);
void shaping_free(shaping *s);
