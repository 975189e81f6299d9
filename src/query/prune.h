/* prune.h: rules out partitions before DuckDB hears of their files.
 *
 * DuckDB itself passes over the files that a filter rules out, wherever the filter stands (see
 * scans.h). But it looks at every file's name to do so, and will not move a filter that could fail,
 * such as `month::int = 3`, into a view. So where a statement reads a table once, the conditions in
 * the WHERE beside it that need only partition keys are first tried on the partitions' values. */
#pragma once

#include "query/scans.h"

/* Sets `may_match` if it can. Names in `sql` must mean what they do in a new session, and `sql`
 * must then run in the same transaction, so that now() is the same. */
void prune_partitions(database *db, const char *sql, scan *s);
