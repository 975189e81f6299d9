/* shape.h: reshaping options, read. It says what to take from the records and which columns to make
 * of that, but knows no schema yet. */
#pragma once

#include "convert/partitioning.h"
#include "convert/reshaping.h"
#include "convert/wants.h"

/* The key of a struct that no record has. The types of formulas are inferred and stored as its
 * fields, so they evolve and widen as all others do. */
#define FORMULAS_KEY "weir:computed"

/* A column that is worked out from each row's JSON text. */
typedef struct {
    const char *label;   /* its key in that struct, and in _extra */
    const char *program; /* for libjq; NULL if it has a path */
    json_path path;
} formula;

/* A selected column, or a field of one. */
typedef struct pick pick;
struct pick {
    const char *name;
    json_path path; /* among the parser's columns; a formula's is in their struct */
    pick *fields;   /* in place of a path: an object of paths */
    size_t field_count;
};

typedef struct {
    want wants;
    json_path *unnests; /* outermost first */
    size_t unnest_count;
    pick columns; /* its fields are those of --select */
    formula *formulas;
    size_t formula_count;
    const char *raw;
    bool drops_empty, has_pivots, has_schema;
    guide for_parser, for_survey;
    guide for_text; /* pivots whole records, whatever is selected */
    arena memory;
    named_expression *expressions; /* own the types */
    size_t expression_count;
} shape;

/* Whether the options ask for anything but flattening, which needs no shape. */
bool shape_is_needed(const reshape_options *options);

/* The parser also keeps what `keys` need. With `has_schema` false, --raw alone leaves all else out.
 * It compiles no jq. Errors are ERR_USAGE. Free the shape, whatever the result. */
MUST_USE bool shape_parse(const reshape_options *options, const partition_rules *keys,
                          bool has_schema, shape *out, error *err);
void shape_free(shape *s);

/* The rest is shared by the files that build a shape. */

/* It lasts as long as the shape. The pointer holds until the next is read. */
named_expression *shape_read_expression(shape *s, span text, error *err);

/* Turns --select, and the paths of `keys`, into `columns`, `formulas` and a partial tree of wants.
 * `readings` has what --pivot and --unnest want. */
MUST_USE bool shape_select(shape *s, const reshape_options *options, const partition_rules *keys,
                           const want *readings, error *err);
