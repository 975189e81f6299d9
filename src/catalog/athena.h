/* athena.h: what the Athena API keeps: work groups, prepared statements and query executions. Each
 * is a JSON object, which the caller releases. A missing one is ERR_NOT_FOUND. Every change is one
 * statement, so it needs no transaction. */
#pragma once

#include <jansson.h>

#include "catalog/catalog.h"

MUST_USE json_t *catalog_get_work_group(catalog *c, const char *name, error *err);

/* An array of up to `most`, in order, whose names sort after `after`. */
MUST_USE json_t *catalog_work_groups(catalog *c, const char *after, size_t most, error *err);

/* Adds or replaces. */
MUST_USE bool catalog_put_work_group(catalog *c, const char *name, const json_t *group, error *err);

/* Its prepared statements go with it. Its executions stay. */
MUST_USE bool catalog_remove_work_group(catalog *c, const char *name, error *err);

/* The same four, within a work group. */
MUST_USE json_t *catalog_get_prepared(catalog *c, const char *group, const char *name, error *err);
MUST_USE json_t *catalog_prepared(catalog *c, const char *group, const char *after, size_t most,
                                  error *err);
MUST_USE bool catalog_put_prepared(catalog *c, const char *group, const char *name,
                                   const json_t *statement, error *err);
MUST_USE bool catalog_remove_prepared(catalog *c, const char *group, const char *name, error *err);

enum { EXECUTION_ID_LENGTH = 36 };

typedef struct {
    int64_t serial; /* rises in the order of submission */
    char id[EXECUTION_ID_LENGTH + 1];
    int64_t submitted; /* microseconds */
    uint64_t bytes;    /* that it takes on the disk */
} execution_entry;

/* It is given the next serial. `token` is unique, or NULL. */
MUST_USE bool catalog_add_execution(catalog *c, const execution_entry *entry, const char *group,
                                    const char *token, const json_t *record, error *err);
MUST_USE bool catalog_set_execution(catalog *c, const char *id, uint64_t bytes,
                                    const json_t *record, error *err);
MUST_USE bool catalog_remove_execution(catalog *c, const char *id, error *err);

MUST_USE json_t *catalog_get_execution(catalog *c, const char *id, error *err);
MUST_USE json_t *catalog_execution_with_token(catalog *c, const char *token, error *err);

/* Up to `most` of a work group, from the last before that serial backwards. The caller frees them.
 */
MUST_USE bool catalog_newest_executions(catalog *c, const char *group, int64_t before, size_t most,
                                        execution_entry **out, size_t *count, error *err);

/* The same forwards, in all work groups. */
MUST_USE bool catalog_oldest_executions(catalog *c, int64_t after, size_t most,
                                        execution_entry **out, size_t *count, error *err);

MUST_USE bool catalog_execution_bytes(catalog *c, int64_t *total, error *err);

/* A table can read outside its location in two ways. Each of these gives an array of names. */
MUST_USE json_t *catalog_tables_with_partition_around(catalog *c, const char *address, error *err);
MUST_USE json_t *catalog_tables_with_templates(catalog *c, error *err);
