/* translate.h: a query in Athena's SQL, which is Trino's, as DuckDB's. It is parsed whole, and only
 * what is known to mean the same is let through. docs/athena-sql.md lists that. */
#pragma once

#include "query/database.h"
#include "query/rewrite/translation.h"

#define ATHENA_CATALOG "awsdatacatalog"
/* Where information_schema's tables are looked for. No database can have this name. */
#define INFORMATION_SCHEMA "information schema"
#define NO_TABLE_MESSAGE "there is no table "

/* `sql` is one statement that gives rows, without its `;`. The tables and views that it names must
 * be in `db`, as memory.DATABASE.TABLE, with the columns that Athena shows: see athena/tables.h.
 * `default_database` is for names that have none, and may be NULL.
 *
 * A missing table is ERR_NOT_FOUND. A syntax error, and a construct or a function that is refused,
 * is ERR_INPUT. Each is named, with its line and column. The macros that the result needs are
 * defined in `db`. Free `out`, whatever the result. */
MUST_USE bool athena_translate(database *db, span sql, const char *default_database,
                               translation *out, error *err);
