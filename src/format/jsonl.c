#include "format/lines.h"

static void write_line(const format_options *options, cursor *root, size_t row, buf *scratch,
                       buf *out) {
    (void)options, (void)scratch;
    cursor_take_object(root, row, out);
    buf_add_byte(out, '\n');
}

static encoder *new_encoder(const format_options *options) {
    return line_encoder_new(options, write_line);
}

static void header(const format_options *options, buf *out) {
    lines_add_header(options, SPAN(""), out);
}

const format format_jsonl = {.name = "jsonl",
                             .extension = ".jsonl",
                             .is_text = true,
                             .has_fixed_columns = true,
                             .new_encoder = new_encoder,
                             .header = header,
                             .footer = lines_footer};
