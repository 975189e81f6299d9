/* lines.h: what the formats that write a line for each row share. Each block, like the header,
 * is compressed as a gzip member or zstd frame of its own, so threads can do that side by side. */
#pragma once

#include "format/format.h"
#include "format/value_text.h"

/* Takes one row from the root cursor and appends its line. */
typedef void line_writer(const format_options *options, cursor *root, size_t row, buf *scratch,
                         buf *out);

encoder *line_encoder_new(const format_options *options, line_writer *write);

/* Appends what stands before the first row, which may be nothing. */
void lines_add_header(const format_options *options, span text, buf *out);

/* A header and a footer that add nothing. */
void lines_no_header(const format_options *options, buf *out);
void lines_footer(const format_options *options, size_t columns, const placed_block *blocks,
                  size_t block_count, uint64_t end, buf *out);
