/* text.h: schemas and types as Hive text: `id bigint, tags array<string>`. docs/schemas.md has the
 * grammar. Printing and parsing again gives the same names, keys and types. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "schema/field.h"

/* Errors are ERR_USAGE, and give the line and the word. On failure `out` is zeroed. */
MUST_USE bool schema_parse(span text, field *out, error *err);
/* One type, such as `decimal(10,2)`. The result has no name. */
MUST_USE bool type_parse(span text, field *out, error *err);

/* Appends a column a line. */
void schema_print(const field *schema, buf *out);
void type_print(const field *type, buf *out);

/* As in `timestamp in seconds`; "" for EPOCH_BY_SIZE. */
const char *epoch_phrase(epoch_unit unit);

/* The word alone: "decimal", "array". */
const char *type_name(type_kind kind);
