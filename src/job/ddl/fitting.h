/* fitting.h: a query's rows in a table's types. A value that a type cannot hold as it is fails the
 * source with ERR_INPUT. docs/ddl.md has the rules. */
#pragma once

#include "column/batch.h"

#define NO_SOURCE SIZE_MAX

typedef struct {
    const field *schema;
    /* For each of its columns, the index of the one that fills it, or NO_SOURCE for NULL. A column
     * of the query that fills none must be NULL throughout. */
    const size_t *sources;
    size_t first_key, key_count; /* columns whose values must be able to name a folder */
    bool goes_by_position;       /* inside structs, even where names match */
} fitting_plan;

/* It borrows `from` and what `plan` points to. */
batch_source *fitting_new(batch_source *from, fitting_plan plan);
