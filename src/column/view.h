/* view.h: a batch made of other batches' columns, which it finds by their fields' ids. Nothing is
 * copied. This is how columns are picked, renamed, regrouped and flattened. */
#pragma once

#include "column/batch.h"

typedef struct view view;

/* Each field of `schema` shows the column with its id, in the last of `sources` that has one. If
 * none has, a struct is never NULL and a scalar always is. What lies inside an array or a map must
 * stay there. `schema` must outlive the view. */
view *view_new(const field *schema, const field *const *sources, size_t source_count);
void view_free(view *v);

/* `sources` are batches of those schemas, with the same number of rows. The result holds until the
 * next call, and for as long as they do. */
const batch *view_of(view *v, const batch *const *sources);
