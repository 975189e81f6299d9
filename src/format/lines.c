#include "format/lines.h"

#include "base/memory.h"

typedef struct {
    encoder base;
    line_writer *write;
    format_options options;
    compressor compressor;
    cursor root;
    buf text, scratch, packed;
    uint64_t rows;
    span taken;
} line_encoder;

static void add(encoder *base, const batch *b) {
    line_encoder *e = (line_encoder *)base;
    cursor_start(&e->root, b);
    for (size_t row = 0; row < b->rows; row++)
        e->write(&e->options, &e->root, row, &e->scratch, &e->text);
    e->rows += b->rows;
}

static size_t held(const encoder *base) {
    return ((const line_encoder *)base)->text.len;
}

static block take(encoder *base) {
    line_encoder *e = (line_encoder *)base;
    e->taken = buf_span(&e->text);
    if (e->options.compression && e->rows) {
        e->packed.len = 0;
        compressor_run(&e->compressor, e->taken, &e->packed);
        e->taken = buf_span(&e->packed);
    }
    block lines = {.parts = &e->taken, .part_count = 1, .bytes = e->taken.len, .rows = e->rows};
    e->text.len = e->rows = 0;
    return lines;
}

static void release(encoder *base) {
    line_encoder *e = (line_encoder *)base;
    cursor_free(&e->root);
    buf_free(&e->text);
    buf_free(&e->scratch);
    buf_free(&e->packed);
    compressor_free(&e->compressor);
    free(e);
}

encoder *line_encoder_new(const format_options *options, line_writer *write) {
    line_encoder *e = NEW(line_encoder);
    e->base = (encoder){.add = add, .held = held, .take = take, .free = release};
    e->write = write;
    e->options = *options;
    e->compressor.codec = options->compression;
    cursor_init(&e->root, options->schema);
    return &e->base;
}

/* Even nothing is compressed, since an empty file is neither gzip nor zstd. */
void lines_add_header(const format_options *options, span text, buf *out) {
    compressor c = {.codec = options->compression};
    compressor_run(&c, text.len ? text : SPAN(""), out);
    compressor_free(&c);
}

void lines_no_header(const format_options *options, buf *out) {
    (void)options, (void)out;
}

void lines_footer(const format_options *options, size_t columns, const placed_block *blocks,
                  size_t block_count, uint64_t end, buf *out) {
    (void)options, (void)columns, (void)blocks, (void)block_count, (void)end, (void)out;
}
