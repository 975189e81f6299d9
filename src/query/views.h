/* views.h: the lake's tables as DuckDB views. A database is a schema in DuckDB's `memory` catalog.
 */
#pragma once

#include "query/scans.h"

/* Makes the schema that the table's view goes in, if it is new. */
MUST_USE bool view_add_database(database *db, const char *name, error *err);

/* The view has the table's current columns, then its partition keys, then _extra. */
MUST_USE bool view_define(database *db, scan *s, error *err);
MUST_USE bool view_drop(database *db, const table_name *name, error *err);
