/* probe.h: asks DuckDB for the types of parts of a translation, without running them. Relations are
 * replaced by one row of the right types, so a question costs as much as the part is long. */
#pragma once

#include "base/names.h"
#include "query/database.h"
#include "query/rewrite/rewriter.h"

typedef enum {
    CLASS_UNKNOWN,
    CLASS_NULL,
    CLASS_BOOLEAN,
    CLASS_EXACT, /* integers and decimals */
    CLASS_REAL,
    CLASS_TEXT,
    CLASS_JSON,
    CLASS_BINARY,
    CLASS_TIME, /* dates, times and timestamps */
    CLASS_INTERVAL,
    CLASS_OTHER,
    CLASS_ARRAY,
    CLASS_MAP,
    CLASS_ROW,
} type_class;

typedef struct value_type value_type;
struct value_type {
    type_class class;
    const char *name;      /* of a column or a field, which may be "" */
    const char *example;   /* SQL for a value of the type */
    bool may_be_null_type; /* DuckDB reports the type of NULL as INTEGER */
    value_type *inner;
    size_t inner_count;
};

/* Set `r` and `db`, and zero the rest. */
typedef struct {
    rewriter *r;
    database *db;
    name_table known; /* "relation"."column", and the names of common table expressions */
    const char **stand_ins;
    size_t stand_in_count;
} prober;

void prober_free(prober *p);

/* From now on, SQL may use `relation.column` without a FROM for it. Names are quoted, and no two
 * relations share one. */
void probe_know_column(prober *p, const char *relation, const char *name, const value_type *type);

/* The same for a lambda's parameter. With a NULL `type`, it may no longer be used. */
void probe_know_parameter(prober *p, const char *name, const value_type *type);

/* The same for a common table expression, whose columns are the fields of `row`. */
void probe_know_table(prober *p, const char *name, const value_type *row);

/* The columns of a query, as a row. NULL if DuckDB refuses it: the error then shows nothing of the
 * translation, and `at` is moved if it had a place. */
MUST_USE const value_type *probe_query(prober *p, const char *query, text_place *at, error *err);
MUST_USE const value_type *probe_expression(prober *p, const char *expression, error *err);
