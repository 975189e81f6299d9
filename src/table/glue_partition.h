/* glue_partition.h: between Glue's JSON for a partition, and the catalog's row. */
#pragma once

#include <jansson.h>

#include "catalog/partitions.h"
#include "table/lake.h"

/* Appends the path of the partition with these values. ERR_USAGE unless they are a list with a
 * string of the right type, or NULL_PARTITION, for each key. */
MUST_USE bool glue_partition_path(const table_def *t, const json_t *values, buf *out, error *err);

/* The list of values that a path stands for. */
json_t *glue_partition_values(const table_def *t, const char *path);

/* Its PartitionInput. What it was not registered with comes from `table_input`, which it shares. */
json_t *glue_partition_input(const lake *l, const table_def *t, json_t *table_input,
                             const partition_row *p);
