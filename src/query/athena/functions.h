/* functions.h: Athena's functions, as DuckDB's SQL. One that is not here is refused. */
#pragma once

#include "query/database.h"

/* An expression that has been translated. */
typedef struct {
    const char *sql;  /* safe as an operand of anything; for a lambda, its body */
    const char *text; /* the value of a string literal; else NULL */
    bool is_integer;  /* a literal, whose value is `integer` */
    int64_t integer;
    const char *const *parameters; /* of a lambda, quoted; else NULL */
    size_t parameter_count;
} athena_argument;

typedef struct {
    const char *name; /* in lower case */
    const athena_argument *arguments;
    size_t argument_count; /* 0 for count(*) */
    /* The rest is DuckDB's SQL, or "". */
    const char *distinct; /* "DISTINCT " */
    const char *order;    /* " ORDER BY ...", inside the parentheses */
    const char *nulls;    /* " IGNORE NULLS" */
    const char *filter;   /* the condition of FILTER (WHERE ...) */
    const char *over;     /* " OVER (...)" */
} athena_call;

/* Appends the call, safe as an operand of anything, and defines the macros that it needs. An
 * unknown function, or arguments that cannot be translated, are ERR_INPUT, without a place.
 *
 * Syntax whose meaning depends on types comes here too, under names that no user can write:
 * `$add`, `$subtract`, `$multiply`, `$divide`, `$modulus`, `$concat`, `$subscript` and
 * `$at_timezone` with two arguments, and `$negate` with one. EXTRACT, SUBSTRING, POSITION, TRIM and
 * CURRENT_DATE and its like come as the plain functions that they stand for. `$try` is TRY.
 *
 * DuckDB's times have no zone, so one in a zone other than UTC can only be given to a function: any
 * other use fails. `$instant` makes it fit to be compared, and leaves any other value as it is.
 *
 * A macro is defined once, so no transaction that will be rolled back may be open. */
MUST_USE bool athena_add_call(database *db, const athena_call *call, buf *out, error *err);

/* A type as a query names it. */
typedef struct athena_type athena_type;
struct athena_type {
    /* In lower case, with single spaces: "varchar", "timestamp with time zone", "row". */
    const char *name;
    const char *field_name; /* in a row; or NULL */
    int64_t numbers[2];     /* as in decimal(10, 2) */
    size_t number_count;
    const athena_type *inner; /* of an array, a map or a row */
    size_t inner_count;
    bool is_of_literal; /* as in JSON '...', whose text says more than a cast's */
};

/* The same for CAST or TRY_CAST, and for a literal such as TIMESTAMP '...', which is a cast. */
MUST_USE bool athena_add_cast(database *db, const athena_argument *value, const athena_type *type,
                              bool is_try, buf *out, error *err);
