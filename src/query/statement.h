/* statement.h: one SQL statement, and its rows as batches. A database runs one at a time. */
#pragma once

#include "query/database.h"
#include "query/result_types.h"

typedef struct {
    batch_source rows; /* its `close` frees the whole statement */
    bool has_rows;     /* false for SET and the like, of whose result only `close` is of use */
    bool is_plan;      /* EXPLAIN: the last column is a drawing */
    /* If not NULL, rewrites each error of `rows`. */
    void (*explain)(void *context, error *err);
    void *explain_context;
} statement;

/* Starts the statement, which has no closing `;`. Rows are computed as they are asked for, so that
 * can fail too. With a `schema`, which the result must fit, the batches have that very schema. */
MUST_USE statement *statement_start(database *db, const char *sql, result_use use,
                                    const field *schema, error *err);

/* Runs a query of one VARCHAR column, and adds each value that is not NULL. */
MUST_USE bool statement_read_texts(database *db, const char *sql, name_table *out, error *err);
