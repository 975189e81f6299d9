/* expression.h: the NAME[:TYPE]=JQ of --select and --partition-by, and the paths of options. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "schema/field.h"
#include "json/path.h"

/* A zeroed one is safe to free. */
typedef struct {
    char *name;    /* NAME, or a FIELD that stands alone */
    char *program; /* JQ; NULL for a FIELD */
    field type;    /* TYPE, or else string */
    bool has_type;
} named_expression;

/* It compiles no jq. Errors are ERR_USAGE. Free it, whatever the result. */
MUST_USE bool expression_parse(span text, named_expression *out, error *err);
void expression_free(named_expression *e);

/* ERR_USAGE if the program does not compile. */
MUST_USE bool expression_check_program(const char *program, error *err);

/* Reads keys with dots between them, or jq's form of a path. `[]` after a key, and a last `?`, mean
 * nothing here. The steps and their keys are in `memory`, and the keys are padded. */
MUST_USE bool expression_path(span text, arena *memory, json_path *out, error *err);

/* A copy of that kind. */
json_path path_copy(json_path path, arena *memory);

/* Takes the text up to a comma that is not inside a type or quotes. After the last item, `rest` is
 * zeroed. */
span expression_next_listed(span *rest);

/* Without the double quotes around it. */
span span_unquote(span text);
