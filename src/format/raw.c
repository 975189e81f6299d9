#include "format/raw.h"

#include <libdeflate.h>

#include "base/memory.h"
#include "format/lines.h"

/* Hadoop's reader takes no more than its buffer of 256 KiB at a time. */
enum { SNAPPY_CHUNK_BYTES = 64 * KIB };

typedef struct {
    encoder base;
    raw_packer *pack; /* or NULL */
    raw_tools tools;
    bool separates_rows;
    buf text, packed;
    uint64_t rows;
    span taken;
    raw_notes notes;
} raw_encoder;

static void free_tools(raw_tools *tools) {
    compressor_free(&tools->snappy);
    free(tools->deflate);
    free(tools->deflate_tables);
}

static void add(encoder *base, const batch *b) {
    raw_encoder *e = (raw_encoder *)base;
    const span *records = b->root.children[0].values;
    for (size_t row = 0; row < b->rows; row++) {
        if (e->rows++ && e->separates_rows)
            buf_add_byte(&e->text, '\n');
        buf_add_span(&e->text, records[row]);
    }
}

static size_t held(const encoder *base) {
    return ((const raw_encoder *)base)->text.len;
}

static block take(encoder *base) {
    raw_encoder *e = (raw_encoder *)base;
    e->taken = buf_span(&e->text);
    e->notes = (raw_notes){0};
    if (e->pack && e->text.len) {
        e->notes = (raw_notes){e->text.len, libdeflate_crc32(0, e->text.ptr, e->text.len)};
        e->packed.len = 0;
        e->pack(&e->tools, e->taken, &e->packed);
        e->taken = buf_span(&e->packed);
    }
    block taken = {.parts = &e->taken,
                   .part_count = e->taken.len > 0,
                   .bytes = e->taken.len,
                   .rows = e->rows,
                   .notes = {(const uint8_t *)&e->notes, sizeof e->notes}};
    e->text.len = e->rows = 0;
    return taken;
}

static void release(encoder *base) {
    raw_encoder *e = (raw_encoder *)base;
    free_tools(&e->tools);
    buf_free(&e->text);
    buf_free(&e->packed);
    free(e);
}

encoder *raw_encoder_new(const format_options *options, raw_packer *pack) {
    raw_encoder *e = NEW(raw_encoder);
    e->base = (encoder){.add = add, .held = held, .take = take, .free = release};
    e->pack = pack;
    e->separates_rows = options->separates_rows;
    return &e->base;
}

void raw_joint(const format_options *options, raw_packer *pack, buf *out) {
    raw_tools tools = {0};
    if (options->separates_rows)
        pack(&tools, SPAN("\n"), out);
    free_tools(&tools);
}

static encoder *new_plain(const format_options *options) {
    return raw_encoder_new(options, NULL);
}

static void plain_joint(const format_options *options, buf *out) {
    if (options->separates_rows)
        buf_add_byte(out, '\n');
}

const format format_raw = {.name = "raw",
                           .extension = "",
                           .new_encoder = new_plain,
                           .header = lines_no_header,
                           .joint = plain_joint,
                           .footer = lines_footer};

static void set_big_endian(uint8_t *to, size_t value) {
    uint32_t swapped = __builtin_bswap32((uint32_t)value);
    memcpy(to, &swapped, sizeof swapped);
}

/* Each chunk follows its compressed length, and in Hadoop's framing its plain length before that.
 */
static void pack_snappy(raw_tools *tools, span text, bool has_plain_len, buf *out) {
    size_t head = has_plain_len ? 8 : 4;
    tools->snappy.codec = CODEC_SNAPPY;
    for (size_t at = 0; at < text.len; at += SNAPPY_CHUNK_BYTES) {
        span chunk = {text.ptr + at, MIN(text.len - at, SNAPPY_CHUNK_BYTES)};
        set_big_endian(buf_reserve(out, head), chunk.len);
        size_t start = out->len += head;
        compressor_run(&tools->snappy, chunk, out);
        set_big_endian(out->ptr + start - 4, out->len - start);
    }
}

static void pack_xerial(raw_tools *tools, span text, buf *out) {
    pack_snappy(tools, text, false, out);
}

static encoder *new_xerial(const format_options *options) {
    return raw_encoder_new(options, pack_xerial);
}

static void xerial_header(const format_options *options, buf *out) {
    (void)options;
    /* The magic, the version, and the oldest version that can read it. */
    buf_add_span(out, SPAN("\x82SNAPPY\0"
                           "\0\0\0\1"
                           "\0\0\0\1"));
}

static void xerial_joint(const format_options *options, buf *out) {
    raw_joint(options, pack_xerial, out);
}

const format format_raw_snappy = {.name = "snappy",
                                  .extension = ".snappy",
                                  .new_encoder = new_xerial,
                                  .header = xerial_header,
                                  .joint = xerial_joint,
                                  .footer = lines_footer};

static void pack_hadoop(raw_tools *tools, span text, buf *out) {
    pack_snappy(tools, text, true, out);
}

static encoder *new_hadoop(const format_options *options) {
    return raw_encoder_new(options, pack_hadoop);
}

static void hadoop_joint(const format_options *options, buf *out) {
    raw_joint(options, pack_hadoop, out);
}

const format format_raw_hadoop_snappy = {.name = "hadoop-snappy",
                                         .extension = ".snappy",
                                         .new_encoder = new_hadoop,
                                         .header = lines_no_header,
                                         .joint = hadoop_joint,
                                         .footer = lines_footer};
