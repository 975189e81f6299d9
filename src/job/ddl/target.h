/* target.h: the table that INSERT or CREATE TABLE AS fills, and how the query's columns go into its
 * files. Private to this folder. */
#pragma once

#include "convert/convert.h"
#include "job/ddl/job.h"

/* A zeroed one is safe to free. */
typedef struct {
    table_def table; /* id 0 for a new one */
    field written;   /* the columns of the files, with ids */
    field row;       /* those, then the partition keys */
    size_t *sources; /* see fitting_plan */
} write_target;

/* Defines the new table, from the statement's properties and the query's columns. */
MUST_USE bool target_create(write_target *t, ddl_job *job, const field *result, error *err);

/* Matches the query's columns with those of `t->table`. */
MUST_USE bool target_match(write_target *t, const ddl_job *job, const field *result, error *err);
void target_free(write_target *t);

/* Gives the staged files the keys at which the table's readers look for their partitions. */
MUST_USE bool target_place_files(const write_target *t, lake *l, convert_result *staged,
                                 error *err);
