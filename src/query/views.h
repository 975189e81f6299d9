/* views.h: the lake's tables as DuckDB views. A database is a schema in DuckDB's `memory` catalog.
 */
#pragma once

#include "query/scans.h"

/* Makes the schema that the table's view goes in, if it is new. */
MUST_USE bool view_add_database(database *db, const char *name, error *err);

/* The view has the table's current columns, then its partition keys, then _extra. */
MUST_USE bool view_define(database *db, scan *s, error *err);

/* A view with the same columns, over which a statement can be planned (see key_plan.h) but not run.
 */
MUST_USE bool view_define_stand_in(database *db, const scan *s, error *err);

/* One that cannot be dropped fails once its scan is gone. */
void view_drop(database *db, const table_name *name);
