/* expression.h: the Expression of GetPartitions, a condition on partition keys. */
#pragma once

#include "base/error.h"
#include "schema/field.h"

typedef struct glue_expression glue_expression;

/* A blank one matches every partition. It borrows `keys`. Errors are ERR_USAGE. */
MUST_USE glue_expression *glue_expression_parse(const char *text, const field *keys, error *err);

/* `path` is a partition's Hive folders. */
bool glue_expression_matches(glue_expression *e, const char *path);

/* NULL is safe to free. */
void glue_expression_free(glue_expression *e);
