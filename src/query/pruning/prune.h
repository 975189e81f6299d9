/* prune.h: decides which partitions a statement reads, before any folder is listed. */
#pragma once

#include "query/pruning/key_plan.h"

/* Defines the view of each scan for the statement: over the partitions that it may match, or a
 * stand-in if it reads none. ERR_INPUT if it lacks a condition that a table needs. The statement
 * must then run in the same transaction, so that now() is the same. */
MUST_USE bool prune_and_define(database *db, scan_set *scans, const char *sql, error *err);

/* Only checks that each table which requires a partition filter has one, and sets `is_read`. */
MUST_USE bool prune_check(database *db, scan_set *scans, const char *sql, error *err);
