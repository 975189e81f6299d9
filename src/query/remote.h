/* remote.h: lets DuckDB read real buckets, with weir's own credentials and endpoints. Its httpfs
 * extension is installed with weir, and is loaded when a bucket is first named. */
#pragma once

#include "query/database.h"

/* Makes the files that weir keeps under `location` readable, with keys taken literally. It does
 * nothing for a folder or a local bucket. Call it outside a transaction. */
MUST_USE bool remote_allow_location(database *db, const char *location, error *err);

/* The same for a URL or a glob in a user's SQL. From then on DuckDB takes no key literally. */
MUST_USE bool remote_allow_pattern(database *db, const char *pattern, error *err);

/* Fails if DuckDB would therefore take a table's file for a glob, or for a URL with options. */
MUST_USE bool remote_check_path(const database *db, const char *path, error *err);

/* Hands over the credentials again if they have been renewed. */
MUST_USE bool remote_refresh(database *db, error *err);
