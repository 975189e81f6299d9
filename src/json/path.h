/* path.h: a place in a record, such as `.items[0].id`. */
#pragma once

#include "base/span.h"

typedef struct {
    span key; /* NULL `ptr` for a position in an array */
    size_t index;
} path_step;

typedef struct {
    path_step *steps;
    size_t count;
} json_path;

/* Reads a jq program that is only a path: `.a.b`, `."a b"`, `.["a"]`, `.a[0]`. False for any other.
 * The keys borrow from `program`. Free `steps`, whatever the result. */
bool path_from_jq(const char *program, json_path *out);
