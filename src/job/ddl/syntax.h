/* syntax.h: a statement, read. What it defines is in Glue's JSON. It needs no lake. */
#pragma once

#include "catalog/tables.h"
#include "job/ddl/reader.h"
#include "query/dialect.h"

#define MAX_DDL_BYTES (16 * MIB) /* of a definition; a query can be longer */

/* In the order of sql_kind's groups. Each comment says what `input` is. */
typedef enum {
    DO_CREATE_DATABASE, /* a DatabaseInput */
    DO_DROP_DATABASE,
    DO_CREATE_TABLE, /* a TableInput */
    DO_DROP_TABLE,
    DO_DROP_VIEW,
    DO_ADD_COLUMNS,     /* a list of columns, each also with its Path: a list of names */
    DO_CHANGE_COLUMN,   /* the same, of one, whose Name is the new one */
    DO_ADD_PARTITIONS,  /* a list of {Keys: {name: value}, Location} */
    DO_DROP_PARTITIONS, /* the same */
    DO_SET_PROPERTIES,  /* the properties */
    DO_SET_LOCATION,    /* the location */
    DO_REPAIR,
    DO_CREATE_VIEW,

    DO_CREATE_TABLE_AS, /* the properties; partitioned_by is a list */
    DO_INSERT,

    DO_SHOW_DATABASES, /* a pattern, or NULL; so for the next two */
    DO_SHOW_TABLES,
    DO_SHOW_VIEWS,
    DO_SHOW_COLUMNS,
    DO_SHOW_PARTITIONS,
    DO_SHOW_PROPERTIES, /* a property's name, or NULL */
    DO_SHOW_CREATE_TABLE,
    DO_SHOW_CREATE_VIEW,
    DO_DESCRIBE,
    DO_DESCRIBE_FULLY,
} ddl_action;

/* A zeroed one is safe to free. */
typedef struct {
    ddl_action action;
    table_name name;     /* of a database, only `database` is of use */
    bool names_database; /* the name was written with it */
    bool is_conditional; /* IF EXISTS or IF NOT EXISTS */
    bool replaces, cascades, omits_data;
    json_t *input;
    json_t *columns;     /* the names after the name of a table or view to be filled; or NULL */
    span query;          /* within the statement's text */
    sql_dialect dialect; /* of the query */
} ddl_statement;

/* Names without a database are in `current`. Errors are ERR_INPUT, with a line and a column. Free
 * `out`, whatever the result. */
MUST_USE bool ddl_parse(span sql, sql_dialect dialect, const char *current, ddl_statement *out,
                        error *err);
void ddl_statement_free(ddl_statement *s);

/* The rest is for ddl_parse. Each appends to a list, or adds to an object. */

/* What follows ADD COLUMNS, CHANGE COLUMN (which `has_new_name`) and ALTER COLUMN. */
MUST_USE bool ddl_parse_added_columns(ddl_reader *r, json_t *list);
MUST_USE bool ddl_parse_changed_column(ddl_reader *r, bool has_new_name, json_t *list);
/* `('name' = 'value', ...)` */
MUST_USE bool ddl_parse_properties(ddl_reader *r, json_t *object);
/* What follows the name in CREATE EXTERNAL TABLE. */
MUST_USE bool ddl_parse_table(ddl_reader *r, json_t *input);
