/* bigquery.h: BigQuery's JSON form of a schema. */
#pragma once

#include "base/error.h"
#include "schema/field.h"

/* Takes an array of fields, or a reply that has one at `fields` or `schema.fields`. Errors are
 * ERR_USAGE. On failure `out` is zeroed. */
MUST_USE bool schema_from_bigquery(span json, field *out, error *err);
