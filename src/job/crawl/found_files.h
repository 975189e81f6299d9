/* found_files.h: the data files under a location, and the partitions that their folders spell. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "schema/field.h"
#include "store/input.h"

/* A zeroed one is safe to free. */
typedef struct {
    input_list inputs; /* sorted */
    size_t key_start;  /* where an input's path goes on after the location and its slash */
} found_files;

/* `location` is resolved. What a query would pass over is left out; an absent folder has none. */
MUST_USE bool found_files_list(const char *location, found_files *out, error *err);

static inline const char *found_key(const found_files *found, size_t index) {
    return found->inputs.items[index].path + found->key_start;
}

/* What folders without a `key=` can stand for. */
typedef enum {
    BARE_NEVER,
    BARE_ANY,
    BARE_TIME, /* Firehose's yyyy/MM/dd/HH, or its start */
} bare_folders;

/* How many of a key's first folders are those of such a time. */
size_t key_time_levels(const char *key);

/* The PartitionInput of the partition that a file is in, and in `*folder` the start of its key that
 * names it. NULL if its folders do not give a value of the right type for each of `keys`. */
json_t *partition_of_key(const char *location, const char *key, const field *keys,
                         bare_folders bare, span *folder);
