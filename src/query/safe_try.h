/* safe_try.h: TRY without DuckDB 1.5.1's faults. */
#pragma once

#include "base/buf.h"

/* DuckDB would compute outside TRY what two of them share, but it does not look into a lambda.
 * One that reads a single column would be run on all the values in that column's dictionary.
 * And TRY mixes up rows when it runs on only some, as after OR: a lambda is given just those. */
#define IN_LAMBDA(name, x) "list_transform([0], lambda \"" name "\": " x ")[1]"
#define SAFE_TRY(x)                                                                                \
    IN_LAMBDA("$u", "TRY(" IN_LAMBDA("$t", "CASE WHEN true THEN " x " ELSE " x " END") ")")

/* Gives each TRY(...) of DuckDB's SQL that form. One that is a whole column of a SELECT runs on
 * every row, and so keeps its text, which names the column. */
void sql_make_try_safe(buf *sql);
