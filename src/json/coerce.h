/* coerce.h: which JSON values a column of each type takes, by the table in docs/schemas.md. The
 * parser stores the commonest cases itself, and brings every other here. */
#pragma once

#include "column/batch.h"
#include "json/scalar.h"
#include "json/serde.h"

typedef struct {
    json_kind kind; /* never JSON_NULL */
    span text;      /* a string's unescaped text, or else the source; it outlives the batch */
} json_value;

/* Stores the value in a scalar column's slot, unless the result is FIT_NONE. A guessed type takes
 * only what could not have changed the guess. */
fit coerce_value(column *c, size_t slot, json_value value, const zone *local, arena *text);

/* The same by a SerDe's rules. False refuses the record; a value that is taken may still be NULL.
 */
bool serde_coerce(const serde_options *serde, column *c, size_t slot, json_value value,
                  arena *text);

/* False if it is out of the range of the column's integer type. */
bool store_integer(column *c, size_t slot, int128 value);

static inline int64_t integer_max(type_kind kind) {
    return kind == TYPE_TINYINT    ? INT8_MAX
           : kind == TYPE_SMALLINT ? INT16_MAX
           : kind == TYPE_INT      ? INT32_MAX
                                   : INT64_MAX;
}
