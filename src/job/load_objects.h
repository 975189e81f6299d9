/* load_objects.h: what a table remembers of the objects in real buckets that were loaded into it.
 * An object never grows, so its URL and ETag say whether it is new. */
#pragma once

#include "base/names.h"
#include "catalog/positions.h"
#include "store/input.h"

/* A zeroed one is empty. */
typedef struct {
    name_table sources, urls;
    arena text;
} loaded_objects;

typedef enum { OBJECT_NEW, OBJECT_CHANGED, OBJECT_LOADED } object_history;

MUST_USE bool loaded_objects_read(loaded_objects *all, catalog *c, int64_t table_id, error *err);
void loaded_objects_free(loaded_objects *all);

object_history loaded_objects_find(const loaded_objects *all, const input *object);

/* The move that remembers an object which is not OBJECT_LOADED. */
position_move loaded_objects_write(loaded_objects *all, const input *object);
