#include "format/orc/footer.h"

#include "base/memory.h"
#include "format/orc/protobuf.h"
#include "format/orc/spec.h"
#include "format/orc/stripe.h"

enum { WRITER_IS_LIBORC = 1, WRITER_VERSION = 6, PROLEPTIC_GREGORIAN = 2 };

static void add_stripe(const placed_block *b, buf *out) {
    const orc_stripe_notes *notes = (const orc_stripe_notes *)b->notes.ptr;
    size_t message = proto_begin(out, 3);
    proto_number(out, 1, b->offset);
    proto_number(out, 2, notes->index_bytes);
    proto_number(out, 3, notes->data_bytes);
    proto_number(out, 4, notes->footer_bytes);
    proto_number(out, 5, notes->columns[0].count);
    proto_end(out, message);
}

static void add_type(const field *f, size_t number, buf *out) {
    size_t message = proto_begin(out, 4);
    proto_number(out, 1, orc_type_number(f->kind));
    if (f->child_count) {
        size_t children = proto_begin(out, 2);
        for (size_t i = 0, child = number + 1; i < f->child_count; i++) {
            varint_add(out, child);
            child += orc_column_count(&f->children[i]);
        }
        proto_end(out, children);
    }
    for (size_t i = 0; f->kind == TYPE_STRUCT && i < f->child_count; i++)
        proto_bytes(out, 3, span_of(f->children[i].name));
    if (f->kind == TYPE_DECIMAL) {
        proto_number(out, 5, f->precision);
        proto_number(out, 6, f->scale);
    }
    proto_end(out, message);
}

static void add_postscript(codec compression, size_t metadata_len, size_t footer_len, buf *out) {
    static const uint8_t codec_numbers[] = {[CODEC_GZIP] = 1, [CODEC_SNAPPY] = 2, [CODEC_ZSTD] = 5};
    static const uint8_t file_version[] = {0, 12};
    size_t start = out->len;
    proto_number(out, 1, footer_len);
    proto_number(out, 2, codec_numbers[compression]);
    proto_number(out, 3, ORC_CHUNK_BYTES);
    proto_bytes(out, 4, (span){file_version, sizeof file_version});
    proto_number(out, 5, metadata_len);
    proto_number(out, 6, WRITER_VERSION);
    proto_bytes(out, 8000, SPAN(ORC_MAGIC));
    buf_add_byte(out, (uint8_t)(out->len - start));
}

void orc_footer(const format_options *options, size_t columns, const placed_block *blocks,
                size_t block_count, uint64_t end, buf *out) {
    assert(columns == options->schema->child_count);
    size_t count = orc_column_count(options->schema);
    const field **types = orc_columns(options->schema);
    orc_statistics *totals = NEW_ARRAY(orc_statistics, count);
    buf metadata = {0}, footer = {0};
    proto_number(&footer, 1, strlen(ORC_MAGIC));
    proto_number(&footer, 2, end);
    for (const placed_block *b = blocks; block_count--; b++) {
        const orc_statistics *statistics = ((const orc_stripe_notes *)b->notes.ptr)->columns;
        size_t message = proto_begin(&metadata, 1);
        for (size_t i = 0; i < count; i++) {
            orc_statistics_write(types[i], &statistics[i], 1, &metadata);
            orc_statistics_merge(types[i], &statistics[i], &totals[i]);
        }
        proto_end(&metadata, message);
        add_stripe(b, &footer);
    }
    for (size_t i = 0; i < count; i++)
        add_type(types[i], i, &footer);
    proto_number(&footer, 6, totals[0].count);
    for (size_t i = 0; i < count; i++)
        orc_statistics_write(types[i], &totals[i], 7, &footer);
    proto_number(&footer, 8, ORC_GROUP_ROWS);
    proto_number(&footer, 9, WRITER_IS_LIBORC);
    /* Without this, Java's readers take dates before 1582 to be Julian. */
    proto_number(&footer, 11, PROLEPTIC_GREGORIAN);

    orc_stripe packer = {.compressor.codec = options->compression};
    size_t metadata_len = orc_compress(&packer, buf_span(&metadata), out);
    size_t footer_len = orc_compress(&packer, buf_span(&footer), out);
    add_postscript(options->compression, metadata_len, footer_len, out);
    orc_stripe_free(&packer);
    buf_free(&metadata);
    buf_free(&footer);
    free(totals);
    free(types);
}
