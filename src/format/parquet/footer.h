/* footer.h: the end of a Parquet file: column indexes, offset indexes and the file's metadata. */
#pragma once

#include "format/format.h"

/* As `footer` in format.h. */
void parquet_footer(const format_options *options, size_t columns, const placed_block *blocks,
                    size_t block_count, uint64_t end, buf *out);
