/* feeding.h: objects that a stream names for itself, as files of the table that they fall under.
 * Addresses are whole and spelled as tables' locations are: `s3://bucket/logs/42/name.parquet`. */
#pragma once

#include "table/lake.h"
#include "table/projection.h"

/* A zeroed one is safe to free. */
typedef struct {
    table_def table; /* id 0 if there is none */
    char *location;
    projection projection;
} feeding;

/* Finds the table whose location holds `address`, which is an object or any start of one's
 * address, such as the fixed part of a prefix. It is no error if there is none. Of several, it is
 * one of weir's own, else the one `named`, else the oldest of the innermost; an external one must
 * be of Parquet or ORC. */
MUST_USE bool feeding_find(lake *l, const char *address, const table_name *named, feeding *out,
                           error *err);
void feeding_free(feeding *f);

/* Whether the table, which must exist, could read a file with these columns. The error says why
 * not. */
MUST_USE bool feeding_takes(const feeding *f, const format *written_as, const field *columns,
                            error *err);

/* The caller frees both strings; they are what a staged_file takes. */
typedef struct {
    char *key;            /* under the table's location */
    char *partition;      /* as Hive folders; "" in a table without partitions */
    size_t folder_len;    /* the start of `key` that is its partition's folder */
    bool is_out_of_range; /* of the table's projection, so Athena would not look there */
} object_place;

/* False, with nothing to free, if the object is no file of the table: it lies outside the location,
 * or its folders do not give a value of the right type for each partition key. */
bool feeding_place(const feeding *f, const char *address, object_place *out);
