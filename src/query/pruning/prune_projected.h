/* prune_projected.h: the partitions of a projected table that a statement may match. Each key is
 * narrowed by itself before their product is taken, so the whole is never gone through. */
#pragma once

#include "query/pruning/condition.h"
#include "query/scans.h"

enum { MAX_PROJECTED_PARTITIONS = 1000000 };

/* Adds them to the scan's snapshot, and maybe some more; without projection it does nothing.
 * ERR_INPUT if there are too many, or the condition gives an injected key no values. */
MUST_USE bool prune_add_projected(database *db, scan *s, const condition *c, error *err);
