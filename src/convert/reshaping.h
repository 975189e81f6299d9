/* reshaping.h: the options that make rows of another shape than the records. docs/reshaping.md says
 * what they do. */
#pragma once

#include "base/error.h"
#include "convert/partitioning.h"
#include "schema/field.h"

/* As the user gave them, which is also how a table stores them. */
typedef struct {
    const char *const *unnest; /* each PATH */
    size_t unnest_count;
    const char *const *pivot; /* each PATH[=KEY[:TYPE],...] */
    size_t pivot_count;
    const char *const *select; /* each PATH or NAME[:TYPE]=JQ */
    size_t select_count;
    const char *raw; /* NAME, or NULL */
    bool drops_empty;
    bool flattens; /* the fields of structs become columns, `a_b` */
} reshape_options;

/* Checks the options' syntax, types and jq programs. Errors are ERR_USAGE. */
MUST_USE bool reshape_options_check(const reshape_options *options, error *err);

/* Removes from a declared schema what the options replace or leave out: arrays that are pivoted,
 * and fields that are neither selected nor keys. What is left agrees with the schema that a
 * conversion ends with. The engine does this itself. The options have been checked. */
void reshape_narrow_schema(const reshape_options *options, const partition_options *keys,
                           field *schema);
