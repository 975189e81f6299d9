/* batch.h: some rows, held column by column. Everything in the engine passes through this shape.
 *
 * A column has `slots` places and a byte in `present` for each: 1 for a value, 0 for NULL. The
 * values are dense: `values` holds only the `count` that are present, in order.
 *
 *   struct      no values, and `count` is not kept. Each child has the struct's slots, and is
 *               absent wherever the struct is.
 *   array, map  a value is the uint32 end of its elements among the child's slots; the first
 *               starts at 0. A map's two children have the same slots.
 *   boolean     uint8, 0 or 1              tinyint, smallint, int   int32
 *   date        int32 days                 bigint                   int64
 *   timestamp   int64 microseconds, UTC    float, double            themselves
 *   decimal     int128, unscaled           string, binary           span, of padded bytes
 *
 * `present` and `values` can be read PADDING bytes past their capacity, and `present` is zero past
 * `slots`, so a producer only touches the columns that have a value. Spans borrow from the
 * producer's input or from the batch's `text`: a batch is valid until its producer's next call. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "schema/field.h"

typedef struct column column;
struct column {
    uint8_t *present;
    void *values;
    size_t count;
    size_t slots;    /* set by batch_finish */
    size_t capacity; /* slots that `present` and `values` have room for */
    column *children;
    const field *type;
};

typedef struct {
    column root; /* a struct with a slot for each row; its own `present` is not used */
    size_t rows;
    arena text;
} batch;

/* The bytes in one element of `values`. */
static inline size_t value_width(type_kind kind) {
    switch (kind) {
    case TYPE_STRUCT:
        return 0;
    case TYPE_BOOLEAN:
        return 1;
    case TYPE_BIGINT:
    case TYPE_DOUBLE:
    case TYPE_TIMESTAMP:
        return 8;
    case TYPE_DECIMAL:
        return sizeof(int128);
    case TYPE_STRING:
    case TYPE_BINARY:
        return sizeof(span);
    default:
        return 4;
    }
}

/* `schema` must outlive the batch. */
void batch_init(batch *b, const field *schema);
void batch_free(batch *b);

/* Sets `rows`, and from it each column's `slots`. A producer calls it when it has filled a batch.
 */
void batch_finish(batch *b, size_t rows);

/* Empties a finished batch, and keeps its memory. */
void batch_clear(batch *b);

/* Gives a column, and the fields of a struct at any depth, room for `slots`. It can move their
 * `present` and `values`. An array's elements are reserved on its child. */
void column_grow(column *c, size_t slots);
static inline void column_reserve(column *c, size_t slots) {
    if (UNLIKELY(slots > c->capacity))
        column_grow(c, slots);
}

/* How many elements an array or map column holds so far. */
static inline size_t column_elements(const column *c) {
    return c->count ? ((const uint32_t *)c->values)[c->count - 1] : 0;
}

/* Marks a reserved slot present and appends its value, of C type `T`. Slots are filled in order. */
#define COLUMN_PUT(c, slot, T, value)                                                              \
    ((c)->present[slot] = 1, ((T *)(c)->values)[(c)->count++] = (value))

/* Takes back slots `from` up to `to`, which are the last ones filled. An array or map among them
 * must have its end written, even if its last element is only half there. */
void column_roll_back(column *c, size_t from, size_t to);

/* Where batches come from, such as a query's result. Implementations embed it first. */
typedef struct batch_source batch_source;
struct batch_source {
    const field *schema;
    /* Sets `*out` to the next batch, or to NULL after the last. */
    bool (*next)(batch_source *s, const batch **out, error *err);
    void (*close)(batch_source *s);
};
