/* glue_table.h: between Glue's JSON for a table, and the catalog's definition. */
#pragma once

#include <jansson.h>

#include "table/lake.h"

typedef struct {
    bool is_confined;    /* a location must pass store_check_allowed */
    const char *granted; /* or lie within this resolved one, unless it is NULL */
} location_rule;

/* Resolves the Location of a StorageDescriptor, and rewrites a local one as its URL. The caller
 * frees the result. Errors are ERR_USAGE. */
MUST_USE char *glue_location_read(json_t *storage, location_rule rule, error *err);

/* A resolved location as clients are shown it. */
json_t *glue_location_url(const char *location);

/* Of what a TableInput and a PartitionInput have in common. Errors are ERR_USAGE. */
MUST_USE bool glue_check_shape(json_t *input, error *err);

/* Reads a TableInput as a new table, without looking at the catalog. Errors are ERR_USAGE. Free
 * `out`, whatever the result. */
MUST_USE bool glue_table_read(const char *database, json_t *input, location_rule rule,
                              table_def *out, error *err);

/* Makes `stored` what `wanted` says. ERR_USAGE if its files would no longer fit it. A table that
 * Glue did not make can only gain columns. */
MUST_USE bool glue_table_change(table_def *stored, const table_def *wanted, bool has_files,
                                error *err);

/* The table's TableInput: as it was given, or made up for a table that Glue did not make. */
json_t *glue_table_input(const lake *l, const table_def *t);

/* A list of {Name, Type}. */
json_t *glue_describe_columns(const field *schema);

json_t *glue_version_id(const table_def *t);
bool glue_has_same_keys(const table_def *a, const table_def *b);
