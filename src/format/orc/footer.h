/* footer.h: the end of an ORC file, which lists its stripes and types and merges their statistics.
 */
#pragma once

#include "format/format.h"
#include "format/orc/statistics.h"

/* A block's notes. */
typedef struct {
    uint64_t index_bytes, data_bytes, footer_bytes;
    orc_statistics columns[]; /* the root's count is the stripe's rows */
} orc_stripe_notes;

/* As `footer` in format.h. The notes must be aligned as malloc aligns. */
void orc_footer(const format_options *options, size_t columns, const placed_block *blocks,
                size_t block_count, uint64_t end, buf *out);
