/* infer.h: finds the types of records, by the rules in docs/schemas.md. Each thread gathers a
 * survey of some records; merged in any order, the surveys give the same schema, within the limits
 * stated there. */
#pragma once

#include "base/buf.h"
#include "schema/field.h"
#include "json/guide.h"
#include "json/records.h"

/* A place in the input. Places sort by input, then by offset. */
typedef struct {
    uint32_t input;
    uint64_t offset; /* in the input's uncompressed text */
} input_position;

typedef struct survey survey;

/* `how` may be NULL, and must outlive the survey. A field whose node has members is never a map,
 * and is a struct or an array if any of its values is. */
survey *survey_new(const guide *how);
void survey_free(survey *s);

/* Counts the valid records, and passes over exactly those that the parser rejects. `at` is where
 * the text starts. Memory stays bounded however many distinct keys there are. */
void survey_add(survey *s, const record_text *records, input_position at);

/* Moves what `from` has seen into `into`, and frees `from`. */
void survey_merge(survey *into, survey *from);

typedef struct {
    /* The fields to keep as they are, with new ones appended at any depth; or NULL. */
    const field *base;
    /* A fraction may widen a bigint of `base` to double, where this says so. NULL means never. */
    bool (*may_widen)(void *context, const field *bigint);
    void *context;
    /* For a table: punctuation in names becomes `_`, and a field that has no value to tell its
     * type from is left out. */
    bool for_table;
    /* The survey saw a sample, so new fields are marked ORIGIN_GUESSED or ORIGIN_UNTYPED. */
    bool is_sample;
    /* A new field has the kind of its first value, and values of other kinds are strays. */
    bool first_value_decides;
    /* Strays would have no place, so one value of another shape makes a field a string. */
    bool lacks_extra;
} infer_options;

/* A field that became a string because its values are of different kinds. */
typedef struct {
    char *path;           /* as in `items[].price` */
    const char *usual;    /* the kind seen first, as in "a number" */
    const char *other;    /* the first kind that differs from it */
    input_position where; /* and where that was */
} mixed_field;

typedef struct {
    field schema;
    mixed_field *mixed;
    size_t mixed_count;
    bool has_strays; /* values may go to _extra; if false, none will */
    char *advice;    /* for the summary, such as "this looks like GA4: try --schema ga4"; or NULL */
} inference;

/* The survey can only be freed afterwards. */
inference survey_resolve(survey *s, const infer_options *options);
void inference_free(inference *result);
