/* sql_run.h: one statement in its child, watched from its start until all is cleared away. */
#pragma once

#include "server/sql_wire.h"

/* How often a job looks at its child, and at whether it is still wanted. */
enum { SQL_TICK_MILLIS = 20 };

/* Asked at each tick. False, with the reason, once the statement is to be cancelled. */
typedef bool sql_is_wanted(void *context, error *why_not);

/* `outcome` points into `report`, but for its `columns`. The caller frees both. */
void sql_run_order(const sql_order *order, sql_is_wanted *is_wanted, void *context, buf *report,
                   sql_outcome *outcome);

/* Removes the files of statements whose server was killed. */
void sql_run_sweep(const char *lake_folder);

/* The folder of a lake for results on their way. The caller frees it. */
char *sql_scratch_folder(const char *lake_folder);
