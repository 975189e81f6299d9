/* engine_weir.h: a statement that runs on another weir, through its POST /sql. */
#pragma once

#include "job/sql.h"

/* As engine_start, for an http:// or https:// address. The key is in $WEIR_TOKEN. The whole result
 * is in a temporary file by the time it returns. */
MUST_USE bool engine_weir_start(const sql_options *options, span sql, result_use use,
                                sql_result *out, error *err);

/* A reply in the format `weir` is the rows as Parquet, or nothing; then a JSON object that
 * describes them; then this. */
typedef struct {
    uint64_t json_bytes;
    char magic[8];
} weir_reply_end;
#define WEIR_REPLY_MAGIC "WEIRSQL1"

/* What replies call each error_code and sql_kind. */
extern const char *const error_code_names[ERR_INTERRUPTED + 1];
extern const char *const sql_kind_names[SQL_WRITE + 1];
