/* sqlite_api.h: SQLite, for this folder alone. It brings ICU with it, so it is loaded only when a
 * catalog is opened. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"

// clang-format off
#define SQLITE_FUNCTIONS(F) \
    F(open_v2) F(close) F(busy_timeout) F(sleep) F(db_readonly) F(get_autocommit) F(exec) \
    F(wal_checkpoint_v2) F(errmsg) F(extended_errcode) F(mprintf) F(free) F(prepare_v2) \
    F(prepare_v3) F(bind_int64) F(bind_text) F(bind_blob64) F(step) F(reset) F(finalize) \
    F(column_count) F(column_name) F(column_type) F(column_int64) F(column_text) F(column_blob) \
    F(column_bytes)
// clang-format on

typedef struct {
#define SQLITE_MEMBER(name) __typeof__ (&sqlite3_##name)(name);
    SQLITE_FUNCTIONS(SQLITE_MEMBER)
#undef SQLITE_MEMBER
} sqlite_api;

extern sqlite_api sqlite;

MUST_USE bool sqlite_load(error *err);
