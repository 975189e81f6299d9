/* flatten.h: the fields of structs as columns of their own, `a_b`. Arrays and maps stay whole. */
#pragma once

#include "schema/field.h"

/* The columns keep their ids. The last one keeps its name and place, and no other takes its name or
 * one of `reserved`'s. Those that are in `earlier`, which may be NULL, keep the names and the order
 * that they have there. Of two others that would share a name, the one that is not from a struct,
 * or else the later, gets `_2`. */
field schema_flatten(const field *schema, const field *reserved, const field *earlier);
