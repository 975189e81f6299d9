#include "format/lines.h"

static void write_line(cursor *root, size_t row, buf *scratch, buf *out) {
    (void)scratch;
    cursor_take_object(root, row, out);
    buf_add_byte(out, '\n');
}

static encoder *new_encoder(const format_options *options) {
    return line_encoder_new(options, write_line);
}

const format format_jsonl = {.name = "jsonl",
                             .extension = ".jsonl",
                             .new_encoder = new_encoder,
                             .header = lines_no_header,
                             .footer = lines_footer};
