/* native.h: records as files of a table, by the rules of a native stream. */
#pragma once

#include "table/widen.h"

/* ERR_USAGE for a table that only a Firehose stream can feed. */
MUST_USE bool native_check_table(const table_def *t, error *err);

/* Converts into `rules->table`, whose schemas the caller may then adopt from the result. Of
 * `limits` it uses the threads and memory. Free `result`, whatever happens. */
MUST_USE bool native_convert(source *from, const widening *rules, convert_options limits,
                             const staging *to, convert_result *result, error *err);
