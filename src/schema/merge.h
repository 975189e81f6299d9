/* merge.h: one schema for inputs that bring their own. Fields are matched by key, as the parser
 * matches them. One that is ORIGIN_UNTYPED holds only NULL, and has no say in a type. */
#pragma once

#include "schema/field.h"

/* Adds the fields that `into` lacks, at any depth. Where scalars differ, it takes a type that holds
 * both. Where shapes differ it keeps its own, and the other values are left to _extra. */
void schema_unite(field *into, const field *from);

/* Only adds, and names the new fields as inference would. A table gets no untyped ones. */
void schema_extend(field *into, const field *from, bool for_table);

/* Whether both have the same keys and types, in the same order. */
bool schema_is_same(const field *a, const field *b);
