/* tables.h: the names and definitions of tables. */
#pragma once

#include "catalog/catalog.h"
#include "convert/partitioning.h"
#include "convert/reshaping.h"
#include "format/format.h"
#include "schema/field.h"

#define DEFAULT_DATABASE "default"
/* The location of a view, or of a table that was given none. Nothing is ever there. */
#define NO_LOCATION "tables/.none"
enum { MAX_NAME_BYTES = 128 };

/* Both parts are lower-case letters, digits, `_` and `-`, and do not start with `-`. */
typedef struct {
    char database[MAX_NAME_BYTES + 1], table[MAX_NAME_BYTES + 1];
    char text[2 * MAX_NAME_BYTES + 2]; /* for messages: without the default database */
} table_name;

/* Reads `TABLE` or `DATABASE.TABLE`, in any case. Errors are ERR_USAGE. */
MUST_USE bool table_name_parse(const char *text, table_name *out, error *err);

MUST_USE bool table_name_join(const char *database, const char *table, table_name *out, error *err);

/* A database's name alone, by the same rules. Only `out->database` is of use. */
MUST_USE bool database_name_parse(const char *text, table_name *out, error *err);

/* The values of an option that can be repeated. It owns them. */
typedef struct {
    char **items;
    size_t count;
} listed_option;

/* Appends copies. */
void listed_option_add(listed_option *list, const char *const *values, size_t count);
void listed_option_free(listed_option *list);

/* It owns what it points to. A zeroed one is safe to free. */
typedef struct {
    int64_t id; /* 0 until it is in the catalog */
    table_name name;
    char *location; /* relative to the lake, unless it is outside; see lake_location */

    field schema;         /* what the parser reads, with ids; not the table's columns */
    field file_schema;    /* of the files, with ids: reshaped, no partition fields, _extra last */
    field partition_keys; /* a column for each level of folders */
    field declared;       /* the part of `schema` that its user wrote, which never widens */
    bool evolves;
    bool is_declared;       /* by weir.yaml, so no API may change it */
    bool requires_filter;   /* a query must restrict a partition key */
    int64_t schema_version; /* from 1 */

    listed_option partition_by; /* these four as the user gave them */
    char *partition_time;       /* or NULL */
    char *prefix;               /* or NULL */
    char *timezone;
    const format *format;
    codec compression;
    csv_style csv;

    listed_option unnest, pivot, select; /* see reshape_options; a preset has been expanded */
    char *raw;
    bool drops_empty, flattens;

    /* Of a table made through the Glue API: its TableInput as JSON; otherwise NULL. Streams name
     * its files (see feeding.h), `schema` is its columns without the partition keys, and it has no
     * partition options. */
    char *glue;
    bool declares_extra; /* Glue's columns include _extra; without that the files lack it */
    bool is_foreign;     /* streams commit no files of its format: see table/storage.h */

    int64_t created; /* microseconds */
    int64_t version; /* counts the changes to the table's files; snapshots are taken at one */
} table_def;

void table_def_free(table_def *t);

static inline bool table_has_place(const table_def *t) {
    return strcmp(t->location, NO_LOCATION) != 0;
}

static inline partition_options table_partition_options(const table_def *t) {
    return (partition_options){(const char *const *)t->partition_by.items, t->partition_by.count,
                               t->partition_time, t->prefix};
}

static inline reshape_options table_reshape_options(const table_def *t) {
    return (reshape_options){.unnest = (const char *const *)t->unnest.items,
                             .unnest_count = t->unnest.count,
                             .pivot = (const char *const *)t->pivot.items,
                             .pivot_count = t->pivot.count,
                             .select = (const char *const *)t->select.items,
                             .select_count = t->select.count,
                             .raw = t->raw,
                             .drops_empty = t->drops_empty,
                             .flattens = t->flattens};
}

/* Whether its columns are other than the fields of its records. */
static inline bool table_is_reshaped(const table_def *t) {
    return t->unnest.count || t->pivot.count || t->select.count || t->raw || t->flattens ||
           t->format->is_flat;
}

/* The columns that its files really have. It borrows from the table. */
static inline field table_written_columns(const table_def *t) {
    field columns = t->file_schema;
    columns.child_count -= t->glue && !t->declares_extra;
    return columns;
}

/* Whether weir can read its files again, which takes DuckDB. */
static inline bool table_is_readable(const table_def *t) {
    return !t->is_foreign && (t->format == &format_parquet || t->format->is_text);
}

/* Every table, sorted by database and name. The caller frees `*names`. */
MUST_USE bool catalog_list_tables(catalog *c, table_name **names, size_t *count, error *err);

/* The same, but only those with runs in the outbox. */
MUST_USE bool catalog_list_busy_tables(catalog *c, table_name **names, size_t *count, error *err);

typedef struct {
    const char *database;
    const char *from;    /* no table with a smaller name is wanted */
    const char *pattern; /* see name_pattern.h; an empty one takes all */
    size_t most;
} table_page;

/* The first tables that the page wants, sorted by name. The caller frees `*names`. */
MUST_USE bool catalog_list_table_page(catalog *c, table_page page, table_name **names,
                                      size_t *count, error *err);

/* Appends the tables that have this name, in any database, to a list that PUSH has made. */
MUST_USE bool catalog_add_namesakes(catalog *c, const char *name, table_name **names, size_t *count,
                                    error *err);

/* ERR_NOT_FOUND if there is none. */
MUST_USE bool catalog_get_table(catalog *c, const table_name *name, table_def *out, error *err);

/* The table's file_schema as it was at a schema version. Free `out`, whatever the result. */
MUST_USE bool catalog_get_file_schema(catalog *c, const table_def *t, int64_t version, field *out,
                                      error *err);

/* Those whose stored location holds `address`: the innermost first, and then the oldest. The caller
 * frees `*names`. */
MUST_USE bool catalog_tables_around(catalog *c, const char *address, table_name **names,
                                    size_t *count, error *err);

/* For one of weir's own tables, other than `except_id`, whose stored location passes `test`. */
typedef struct {
    int64_t except_id;
    bool (*test)(void *context, const char *location);
    void *context;
    char *location; /* NULL until one is found, which ends the search; the caller frees it */
    table_name name;
} table_search;

MUST_USE bool catalog_search_own_tables(catalog *c, table_search *s, error *err);

/* Tests only those whose stored location is, as text, in, at or around `location`. Its cost does
 * not depend on the others. */
MUST_USE bool catalog_search_own_tables_near(catalog *c, const char *location, table_search *s,
                                             error *err);

/* The rest are for use in a write transaction. */

/* Adds the table, and its database if that is new. Sets the id and both versions. */
MUST_USE bool catalog_add_table(catalog *c, table_def *t, error *err);

/* Stores how it is partitioned, reshaped and encoded: for a table that has never had a file. */
MUST_USE bool catalog_set_layout(catalog *c, const table_def *t, error *err);

/* Stores the table's schemas and `requires_filter`, as those of its `schema_version`. */
MUST_USE bool catalog_set_schema(catalog *c, const table_def *t, error *err);

/* Stores `glue` and what follows from it, the location too, as a new schema version. */
MUST_USE bool catalog_redefine_table(catalog *c, table_def *t, error *err);

/* Makes every table undeclared. */
MUST_USE bool catalog_undeclare_tables(catalog *c, error *err);

/* Marks the table as declared, and stores `evolves`. */
MUST_USE bool catalog_declare_table(catalog *c, const table_def *t, error *err);

/* Counts one more change to the table, and gives its number. */
MUST_USE bool catalog_next_version(catalog *c, int64_t table_id, int64_t *version, error *err);
