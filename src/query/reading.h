/* reading.h: the SQL that gives files of one format the columns of a schema, with exactly its
 * types, as in SELECT COLUMN, ... FROM FILES. What a file lacks, at any depth, is NULL. */
#pragma once

#include "catalog/tables.h"
#include "query/database.h"

/* How files are read. It borrows the schema. */
typedef struct {
    const format *format; /* Parquet or text */
    csv_style csv;
    const field *schema;   /* CSV goes by position, so there it has every column of the files */
    uint64_t longest_line; /* in bytes; DuckDB sets memory aside for it on each thread */
    bool has_bare_text;    /* Parquet's bytes are all text, even if not marked so */
} file_reading;

file_reading reading_of_table(const table_def *t, const database *db);

/* Appends FILES, given the SQL for a list of path patterns. Its column `filename` has each row's
 * path. */
void reading_add_files(const file_reading *r, const char *patterns, buf *sql);

/* Appends COLUMN, for that column of the schema. */
void reading_add_column(const file_reading *r, size_t index, buf *sql);
