/* sql_wire.h: what the server and the child that runs a statement tell each other. Both are the
 * same executable, so structs cross as they lie in memory, followed by their texts. */
#pragma once

#include "job/config.h"
#include "server/sql_jobs.h"

typedef struct {
    sql_job job; /* `path` is where the child writes */
    query_limits limits;
    const char *lake_folder, *local_buckets;
    store_setting *stores;
    size_t store_count;
} sql_order;

void sql_order_pack(const sql_order *order, buf *out);

/* The result points into `packed`, but for `stores`, which the caller frees. */
sql_order sql_order_unpack(span packed);

void sql_outcome_pack(const sql_outcome *outcome, buf *out);

/* False if it is cut short. `out` points into `packed`, but for `columns`, which the caller frees.
 */
MUST_USE bool sql_outcome_unpack(span packed, sql_outcome *out);
