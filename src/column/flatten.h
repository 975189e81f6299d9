/* flatten.h: the fields of structs as columns of their own, `a_b`. Nothing is copied: a struct's
 * fields already have a slot for each row. Arrays and maps stay whole. */
#pragma once

#include "column/batch.h"

/* The last column keeps its name, and no other takes it or one of `reserved`'s. Of two that would
 * share a name, the one that is not from a struct, or else the later, gets `_2`. */
field schema_flatten(const field *schema, const field *reserved);

/* A batch that starts with that schema's columns, seen flat. `columns` has room for those of
 * `flat`. The view holds for as long as `b` does, and must not be freed. */
batch batch_flatten(const batch *b, const field *flat, column *columns);
