/* tables.h: the lake's tables as Athena shows them. */
#pragma once

#include "query/scans.h"

/* Stands in the outline of a table that has no columns, as a view needs one. */
#define NO_COLUMN "$none"

/* Until view_define replaces it, the table is a view without rows, to translate queries against.
 * That has the columns that Glue lists, in Trino's order, and timestamps without a zone. */
MUST_USE bool athena_outline_table(database *db, const scan *s, error *err);
