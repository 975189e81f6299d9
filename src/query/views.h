/* views.h: the lake's tables as DuckDB views. A database is a schema in DuckDB's `memory` catalog.
 */
#pragma once

#include "query/scans.h"

/* Has the views that also give each row's file. Their names start with $. */
#define PATHS_SCHEMA "$paths"

/* Makes the schema that the table's view goes in, if it is new. */
MUST_USE bool view_add_database(database *db, const char *name, error *err);

/* Makes the query the table's view. If the scan shows paths, the query's PATH_COLUMN is only in a
 * second view, of the name that view_add_path_name gives, so that no `SELECT *` gains it. */
MUST_USE bool view_create(database *db, const scan *s, const char *query, error *err);
void view_add_path_name(buf *sql, const char *owner, const char *table);
void view_drop_paths(database *db);

/* The view has the table's current columns, then its partition keys, then _extra. */
MUST_USE bool view_define(database *db, scan *s, error *err);

/* A view with the same columns, over which a statement can be planned (see key_plan.h) but not run.
 */
MUST_USE bool view_define_stand_in(database *db, const scan *s, error *err);

/* One that cannot be dropped fails once its scan is gone. */
void view_drop(database *db, const table_name *name);
