/* row_pool.h: packed rows, waiting by partition until there are enough for a block. A pool has a
 * fixed amount of memory, and moves rows to a scratch file when that is full, so any number of
 * partitions costs one more write and read of the rows. One thread adds to a pool. */
#pragma once

#include "base/file.h"

/* Zero all but the first two. */
typedef struct {
    const char *scratch_folder;
    size_t capacity;

    uint8_t *memory;
    size_t used;
    struct row_queue *queues; /* by partition */
    size_t queue_count;
    file spill;
    uint64_t spill_len;
    buf spilling;
} row_pool;

/* False if the pool is too full: empty it and try again. A row larger than a quarter of the
 * capacity is never taken. */
MUST_USE bool row_pool_add(row_pool *p, uint32_t partition, span row);

/* The bytes of a partition's rows that are in memory. */
size_t row_pool_bytes(const row_pool *p, uint32_t partition);

/* Moves every row from memory to the scratch file. */
MUST_USE bool row_pool_spill(row_pool *p, error *err);

/* Gives whole rows, padded, which are valid during the call. */
typedef bool (*row_visitor)(void *context, span rows, error *err);

/* Hands over a partition's rows and forgets them. Threads may drain different partitions at once,
 * each with its own `scratch`. */
MUST_USE bool row_pool_drain(row_pool *p, uint32_t partition, buf *scratch, row_visitor visit,
                             void *context, error *err);
void row_pool_free(row_pool *p);
