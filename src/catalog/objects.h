/* objects.h: the committed files of streams that belong to no table, until they are delivered. */
#pragma once

#include "base/arena.h"
#include "catalog/catalog.h"

typedef struct {
    int64_t id;
    const char *run, *staged_name; /* its folder in the outbox, and its name there */
    const char *location;          /* as store_open takes it, or relative to the lake */
    const char *key;
} object_row;

/* The streams that have any, removed ones too. The caller frees `*ids`. */
MUST_USE bool catalog_streams_with_objects(catalog *c, int64_t **ids, size_t *count, error *err);

enum { OBJECTS_AT_ONCE = 256 };

/* A stream's oldest, after an id. The caller frees the array; the strings are in `text`. */
MUST_USE bool catalog_objects(catalog *c, int64_t stream_id, int64_t after, arena *text,
                              object_row **objects, size_t *count, error *err);
MUST_USE bool catalog_count_objects(catalog *c, int64_t stream_id, uint64_t *out, error *err);

/* These two are for use in a write transaction. */
MUST_USE bool catalog_add_object(catalog *c, int64_t stream_id, const object_row *o, error *err);
MUST_USE bool catalog_forget_object(catalog *c, const object_row *o, error *err);
