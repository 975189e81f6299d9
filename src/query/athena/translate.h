/* translate.h: a query in Athena's SQL, which is Trino's, as DuckDB's. It is parsed whole, and only
 * what is known to mean the same is let through. docs/athena-sql.md lists that. */
#pragma once

#include "query/database.h"

/* A zeroed one is safe to free. */
typedef struct {
    buf sql;
    struct translated_place *places; /* which of the user's text each part of `sql` came from */
    size_t place_count;
} translation;

/* `sql` is one statement that gives rows, without its `;`. A syntax error, and a construct or a
 * function that is refused, is ERR_INPUT: it is named, with its line and column. The macros that
 * the result needs are defined in `db`. Free `out`, whatever the result. */
MUST_USE bool athena_translate(database *db, span sql, translation *out, error *err);

/* Rewrites an error that DuckDB gave for the translation, so that it shows the user's own text. */
void translation_explain(const translation *t, span original, error *err);
void translation_free(translation *t);
