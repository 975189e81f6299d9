/* statement.h: what the Athena API needs to know of a statement before it runs. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"

typedef enum { GIVES_ROWS, GIVES_LINES, GIVES_FILES, GIVES_NOTHING } statement_result;

typedef struct {
    const char *type, *subtype; /* StatementType and SubstatementType */
    statement_result gives;
    bool takes_parameters;
} statement_class;

/* It goes by keywords alone. What it does not know is a query, for the parser to refuse. */
statement_class statement_classify(span sql);

/* Without a closing `;`, and the comments after it. */
span statement_trim(span sql);

/* Appends `sql` with each `?` replaced by the next of `parameters`, an array of strings or NULL.
 * One that is not exactly one literal is taken as text, and quoted. ERR_USAGE if the counts differ.
 */
MUST_USE bool statement_bind(span sql, const json_t *parameters, buf *out, error *err);

typedef enum { NAMES_NONE, NAMES_PREPARE, NAMES_EXECUTE, NAMES_DEALLOCATE } naming_verb;

/* A statement about a prepared one. A zeroed one is safe to free. */
typedef struct {
    naming_verb verb;
    char *name;
    span sql;       /* of PREPARE */
    json_t *values; /* of EXECUTE with USING, or NULL */
} naming_statement;

/* Any other statement is NAMES_NONE. Errors are ERR_USAGE. Free `out`, whatever the result. */
MUST_USE bool naming_statement_read(span sql, naming_statement *out, error *err);
void naming_statement_free(naming_statement *n);
