/* location.h: where a new table may live. */
#pragma once

#include "table/lake.h"

/* Sets a new table's location: what the user typed, or for NULL its own folder in the lake, apart
 * from the files of any dropped table. Refuses one that holds data files, or overlaps another
 * table's or the lake's own folders. */
MUST_USE bool location_choose(lake *l, table_def *t, const char *typed, error *err);

/* The part of those checks that a commit repeats: no other of weir's own tables lies in, at or
 * around it. */
MUST_USE bool location_check_unshared(lake *l, const table_def *t, error *err);
