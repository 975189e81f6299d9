/* row_writer.h: one thread's way from batches to files. It has one encoder. Rows that come in long
 * runs of one partition go straight to it; the others wait in a pool until their partition has
 * enough for a block, or the input ends. */
#pragma once

#include "column/rows.h"
#include "convert/crew.h"
#include "convert/file_set.h"
#include "convert/row_pool.h"

typedef struct {
    crew *crew;
    file_set *files;
    const format *format;
    const format_options *encoding;
    const char *scratch_folder;
    size_t block_memory, pool_memory;
    bool is_ordered; /* blocks are placed in the order of their tasks */
} row_writer_options;

typedef struct {
    _Alignas(128) row_writer_options options; /* no cache line is shared with another thread's */
    encoder *encoder;
    uint32_t partition; /* of the rows in the encoder */
    uint64_t task;
    uint32_t run_partition; /* that the latest batches had to themselves */
    size_t run_batches;
    row_pool pool;
    row_packer packer;
    buf row, scratch;
    batch unpacked;
} row_writer;

void row_writer_init(row_writer *w, const row_writer_options *options);
void row_writer_free(row_writer *w);

/* `partitions` has a number for each row; NULL puts all in partition 0. */
MUST_USE bool row_writer_add(row_writer *w, uint64_t task, const batch *b,
                             const uint32_t *partitions, error *err);
MUST_USE bool row_writer_end_task(row_writer *w, uint64_t task, error *err);

/* Once no writer takes more rows: `w` writes what any of `all` still hold for a partition, and ends
 * its file. Each writer must have been flushed first. */
MUST_USE bool row_writer_flush(row_writer *w, error *err);
MUST_USE bool row_writer_finish_partition(row_writer *w, row_writer *const *all, size_t count,
                                          uint32_t partition, error *err);
