/* value_text.h: values as text, the same in every text format.
 *
 *   float, double  the fewest digits that read back the same, with a point or an exponent;
 *                  NaN, Infinity and -Infinity
 *   timestamp      2022-03-28T01:02:03Z, with 3 or 6 decimals if it has a fraction
 *   binary         base64
 *   nested         JSON, in which a map is an object */
#pragma once

#include "base/buf.h"
#include "column/batch.h"

/* Appends one value, laid out as in a column's `values`, of a type that is not nested. */
void scalar_text_add(const field *type, const void *value, buf *out);

/* Reads a batch row by row. Every present slot of a column must be taken, once and in order. */
typedef struct cursor cursor;
struct cursor {
    const field *type;
    const column *column;
    size_t next; /* in the column's dense values */
    buf key;     /* `"name":` */
    cursor *children;
};

/* Makes a tree of cursors like `schema`, which must outlive it. */
void cursor_init(cursor *root, const field *schema);
void cursor_free(cursor *root);

/* Moves the tree to the first row of a batch, which starts with the schema's columns. */
void cursor_start(cursor *root, const batch *b);

static inline bool cursor_is_null(const cursor *c, size_t slot) {
    return !c->column->present[slot];
}

/* Takes a scalar that is not NULL, as scalar_text_add wants it. */
const void *cursor_take_value(cursor *c);

/* Takes an array or map that is not NULL, and gives the first of its slots in its children. */
size_t cursor_take_elements(cursor *c, size_t *end);

/* Takes a value that is not NULL. Its text is in the batch, or in `scratch` until the next call. */
span cursor_take_text(cursor *c, size_t slot, buf *scratch);

/* Takes any value, or NULL, and appends it as JSON. */
void cursor_take_json(cursor *c, size_t slot, buf *out);

/* Takes all the fields of a struct, or a whole row from the root, and appends a JSON object. */
void cursor_take_object(cursor *c, size_t slot, buf *out);
