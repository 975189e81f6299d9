/* values.h: Trino's types and rows, as its client protocol writes them in JSON. */
#pragma once

#include <jansson.h>

#include "column/batch.h"
#include "query/result_types.h"

/* The schema of a reply's `columns`. What weir has no type for, such as an interval or a time with
 * its zone, is Trino's text for it. */
field trino_schema(const json_t *columns, result_use use);

/* Replaces the batch's rows with a reply's `data`. ERR_INPUT if a value does not fit its column. */
MUST_USE bool trino_fill(batch *b, const json_t *data, error *err);
