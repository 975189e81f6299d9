/* engine.h: a statement that runs elsewhere: on Trino, or on another weir. */
#pragma once

#include "job/sql.h"

/* ERR_USAGE unless it is an address that engine_start takes. */
MUST_USE bool engine_check(const char *url, error *err);

/* Whether DDL goes there too. Trino is sent only queries: it shares this lake's catalog. */
bool engine_takes_ddl(const char *url);

/* Fills `out`, which is zeroed, and keeps its `scanned` and `notes` current as rows are read.
 * Closing the rows early cancels the statement. */
MUST_USE bool engine_start(const sql_options *options, span sql, result_use use, sql_result *out,
                           error *err);
