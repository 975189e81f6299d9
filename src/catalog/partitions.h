/* partitions.h: the partitions of tables. One that a commit fills is added by that commit, and goes
 * with its last file. One that is registered has a location of its own, and needs no files. */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    const char *path; /* its Hive folders, which name it; "" in a table without partitions */
    /* These two are NULL unless it was registered. */
    const char *location; /* as store_open takes it */
    const char *glue;     /* its PartitionInput as JSON */
    /* The innermost folder under the table's that holds all the files committed to it, with its
     * last slash; NULL if that is `path`. */
    const char *folder;
    int64_t created; /* microseconds */
} partition_row;

/* Where it lies, without a last slash, given where its table does. The caller frees it. */
char *partition_location(const partition_row *p, const char *table_location);

/* The row holds during the call, which must not visit partitions itself. False ends the visit. */
typedef bool partition_visitor(void *context, const partition_row *p);

/* In the order of their paths, starting with the first that is not before `from`. */
MUST_USE bool catalog_visit_partitions(catalog *c, int64_t table_id, const char *from,
                                       partition_visitor *visit, void *context, error *err);

MUST_USE bool catalog_has_partition(catalog *c, int64_t table_id, const char *path, bool *out,
                                    error *err);
MUST_USE bool catalog_has_partitions(catalog *c, int64_t table_id, bool *out, error *err);

/* The rest are for use in a write transaction. */

/* Adds it, or gives the one with its path this `location` and `glue`. */
MUST_USE bool catalog_register_partition(catalog *c, int64_t table_id, const partition_row *p,
                                         error *err);

/* Notes that a commit has put a file at or under this key in the partition, which may be new. */
MUST_USE bool catalog_fill_partition(catalog *c, int64_t table_id, const char *path,
                                     const char *key, error *err);

/* Its files are retired at a version that has no run, so no delivery removes them. ERR_USAGE if
 * some are still to be delivered. */
MUST_USE bool catalog_remove_partition(catalog *c, int64_t table_id, const char *path, error *err);
