/* load.h: what --schema takes. */
#pragma once

#include "base/error.h"
#include "schema/field.h"

/* `argument` is a built-in name (ga4, firebase), the path of a file of Hive text or of a BigQuery
 * schema, or Hive text itself. Errors are ERR_USAGE. */
MUST_USE bool schema_load(const char *argument, field *out, error *err);
