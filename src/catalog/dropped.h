/* dropped.h: dropping tables. A dropped table keeps its row, without a name, so that its id is not
 * used again. The rows of its files stay while a snapshot may read them. */
#pragma once

#include "catalog/tables.h"

/* Whether a table that has been dropped had this stored location. */
MUST_USE bool catalog_has_dropped_at(catalog *c, const char *location, bool *out, error *err);

/* The tables that have left rows behind, by being dropped or by losing partitions. The caller frees
 * `*ids`. */
MUST_USE bool catalog_tables_with_leftovers(catalog *c, int64_t **ids, size_t *count, error *err);

/* The rest are for use in a write transaction. */

/* ERR_USAGE if it has files that are still to be delivered. */
MUST_USE bool catalog_drop_table(catalog *c, const table_def *t, error *err);

/* Only while no snapshot of the table is open. */
MUST_USE bool catalog_forget_leftovers(catalog *c, int64_t table_id, error *err);
