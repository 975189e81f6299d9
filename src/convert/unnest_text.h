/* unnest_text.h: finds an unnested array, and its elements, in the text of a record or of its
 * _extra. A text is a valid JSON object, and padded. Keys match as they do in the parser. */
#pragma once

#include "base/buf.h"
#include "base/isa.h"
#include "schema/field.h"

/* A struct on the way to the array, and which of its fields comes next. */
typedef struct {
    const field *parent;
    size_t child;
    span key;
} array_step;

typedef struct {
    size_t position;
    span text;
} element_text;

typedef struct {
    const array_step *steps;
    size_t step_count;
    buf key; /* scratch */

    span array;   /* what stands for the array in the text; NULL `ptr` if nothing does */
    buf elements; /* an element_text for each that it has, in order */
    /* In _extra: the bytes to take out so that the array goes, with any object that holds nothing
     * else. It can be the whole text. */
    span member;
} array_finder;

ISA_DECLARE(void, find_array_in_record, array_finder *f, span record);

/* Here an array of `length` elements is an object with some of its positions as keys. */
ISA_DECLARE(void, find_array_in_extra, array_finder *f, span extra, size_t length);

/* Whether _extra has anything at the array's place, or in place of a struct around it. */
ISA_DECLARE(bool, extra_displaces_array, array_finder *f, span extra);
