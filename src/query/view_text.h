/* view_text.h: a view as Glue holds it, in the encoding that Athena and Trino share. */
#pragma once

#include <jansson.h>

#include "catalog/tables.h"
#include "query/dialect.h"

/* A zeroed one is safe to free. */
typedef struct {
    char *sql;
    sql_dialect dialect;
    char *database;  /* of the names in it that have none */
    json_t *columns; /* a list of {name, type}; the query's own may have other names */
} view_text;

bool table_is_view(const table_def *t);

/* ERR_INPUT for one that Hive or Spark made, whose SQL is neither of weir's dialects. */
MUST_USE bool view_text_read(const table_def *view, view_text *out, error *err);
void view_text_free(view_text *v);

/* As in `array(row("a" varchar))`. */
void add_trino_type(buf *out, const field *type);

/* A TableInput, without its columns in the StorageDescriptor. NULL if `sql` is not UTF-8. */
json_t *view_text_input(const table_name *name, span sql, sql_dialect dialect, const char *database,
                        const field *columns);
