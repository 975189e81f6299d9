/* writer.h: what the files that write a tree as DuckDB's SQL share. Every name is resolved here, by
 * Trino's rules, and written so that DuckDB has no choice: a column always with its relation, and a
 * relation under a name that no other has. */
#pragma once

#include "query/athena/syntax.h"
#include "query/rewrite/probe.h"
#include "query/rewrite/translation.h"

/* A translated expression. */
typedef struct term term;
struct term {
    const char *sql; /* safe as an operand of anything */
    text_place at;
    const value_type *type; /* NULL until someone asks; see type_of */
    bool is_literal;
    const char *stored; /* what `sql` drops the zones of; or NULL. See without_zones. */
    term *fields;       /* of ROW(...) */
    size_t field_count;
};

typedef struct {
    const char *name;                /* NULL if it has none */
    const char *relation, *database; /* by which it can be qualified; or NULL */
    bool is_hidden;                  /* from `*` */
    term value;
} visible_column;

/* A query or a relation. */
typedef struct {
    const char *sql;
    visible_column *columns;
    size_t count;
} rows;

typedef struct {
    const char *name, *sql_name;
    rows shape; /* without columns while it may not be used */
    bool is_used;
} common_table;

/* The names that an expression can use: its own, or else those of the scopes around it. */
typedef struct scope scope;
struct scope {
    const scope *outer;
    rows from;
    common_table *table;
    const node *windows;
    bool is_output;      /* `from` is a select list, as ORDER BY sees it */
    size_t lambda_depth; /* of parameters */
};

typedef struct {
    rewriter *r;
    prober types;
    const char *database;
    translation *out;
    size_t relation_count;
    bool is_in_where;
    /* What DuckDB said, if it refused. A second pass looks for the part that causes it. */
    error refusal;
    bool is_searching;
    const char *mismatch; /* while searching: what to say if the last call takes other types */
} writer;

/* names.c */
bool names_match(const char *a, const char *b); /* false if either is NULL */
void rows_add(writer *w, rows *to, visible_column col);
/* The column that a name, which may be qualified, stands for; or NULL. */
const visible_column *find_column(writer *w, const scope *s, const node *name);
bool column_is_of(const visible_column *col, const node *qualifier);
term write_name(writer *w, const scope *s, const node *n); /* or field */
/* A table's column, or a part of one, as Athena has it. */
term without_zones(writer *w, term stored);
term field_of(writer *w, term row, size_t index);

/* types.c */
const value_type *type_of_class(type_class class);
const value_type *type_of(writer *w, term *t); /* CLASS_UNKNOWN if DuckDB cannot tell */
const char *describe_type(const value_type *type);
/* Fills in the types of a query's columns. Refuses the query if DuckDB does. */
void settle_types(writer *w, rows *query, text_place at);
const value_type *ask_for_columns(writer *w, const char *query, text_place at);
/* Refuses types that Trino cannot mix, and DuckDB would. Either may be NULL. */
void check_alike(writer *w, const value_type *a, const value_type *b, text_place at);
void check_class(writer *w, term t, type_class class);
/* Refuses a value that DuckDB would not group as Trino does. */
void check_groupable(writer *w, const value_type *type, text_place at);

/* write_comparison.c */
const char *write_comparison(writer *w, const char *op, term a, term b, text_place at);
const char *write_predicate(writer *w, const scope *s, const node *n);

/* write_expression.c */
term write_expression(writer *w, const scope *s, const node *n);
const char *write_condition(writer *w, const scope *s, const node *n);

/* write_call.c */
const char *write_call(writer *w, const scope *s, const node *n);
/* Fit to be compared, if it is a time in some zone. */
term as_instant(writer *w, term t);
const char *write_cast(writer *w, const scope *s, const node *n);

/* write_relation.c */
rows write_relation(writer *w, const scope *outer, const scope *lateral, const node *n);
/* `origin` is a query in parentheses, or a name, that has the columns of `shape`. */
rows as_relation(writer *w, const char *origin, const char *name, rows shape);
void rename_columns(writer *w, rows *relation, const node *names);

/* write_select.c: `query` gives the order. The SQL has no OFFSET or LIMIT. */
rows write_select(writer *w, const scope *outer, const node *select, const node *query);
rows write_ordered(writer *w, const scope *outer, rows body, const node *query);
const char *output_name(writer *w, const rows *query, size_t index);

/* write_query.c */
rows write_query(writer *w, const scope *outer, const node *query);
/* One column, or a row of several. `value` is how `SELECT value FROM sql` names it. */
rows write_subquery(writer *w, const scope *outer, const node *query, term *value);
