/* parquet_leaves.h: gives the columns that were read in disguise their values back. */
#pragma once

#include "base/zone.h"
#include "column/batch.h"
#include "format/parquet/disguise.h"

static inline bool leaf_has_nanos(parquet_leaf leaf) {
    return leaf.kind == LEAF_NANOS || leaf.kind == LEAF_LOCAL_NANOS || leaf.kind == LEAF_INT96;
}

/* Whether a column of this type can be what was read for the leaf. The calls below need that. */
bool leaf_is_read_as(parquet_leaf leaf, const field *type);

/* For a leaf that has nanoseconds: whether a timestamp cannot hold one of these values. */
bool leaf_needs_text(parquet_leaf leaf, const column *read);

/* Changes the type that was read to the one that the leaf is given as. */
void leaf_set_type(parquet_leaf leaf, bool needs_text, field *type);

/* Appends the values of `read` as values of `type`, with their text in `text`. Times without a zone
 * are in `local`. */
MUST_USE bool leaf_restore(parquet_leaf leaf, const column *read, const field *type,
                           const zone *local, buf *values, arena *text, error *err);
