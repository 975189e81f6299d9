/* engine_trino.h: a query on a Trino that reads this lake's catalog. */
#pragma once

#include "job/sql.h"

/* As engine_start. Trino sees only delivered files, so the streams of the query's tables are
 * flushed first. */
MUST_USE bool engine_trino_start(const sql_options *options, span sql, result_use use,
                                 sql_result *out, error *err);
