#include "format/orc/stripe.h"

#include "base/memory.h"
#include "format/orc/protobuf.h"
#include "format/orc/spec.h"

enum { GZIP_HEAD = 10, GZIP_TAIL = 8 };

static void add_chunk(orc_stripe *s, span bytes, buf *out) {
    s->packed.len = 0;
    compressor_run(&s->compressor, bytes, &s->packed);
    span packed = buf_span(&s->packed);
    if (s->compressor.codec == CODEC_GZIP) /* ORC's "zlib" is bare deflate */
        packed = (span){packed.ptr + GZIP_HEAD, packed.len - GZIP_HEAD - GZIP_TAIL};
    bool is_plain = packed.len >= bytes.len;
    span body = is_plain ? bytes : packed;
    uint32_t head = (uint32_t)body.len << 1 | is_plain;
    buf_add(out, &head, 3);
    buf_add_span(out, body);
}

/* Adds to `chunk_starts` where each chunk starts, and where one more would. */
size_t orc_compress(orc_stripe *s, span bytes, buf *out) {
    if (s->compressor.codec == CODEC_NONE) {
        buf_add_span(out, bytes);
        return bytes.len;
    }
    size_t start = out->len;
    for (size_t at = 0;; at += ORC_CHUNK_BYTES) {
        uint64_t len = out->len - start;
        buf_add(&s->chunk_starts, &len, sizeof len);
        if (at >= bytes.len)
            return len;
        add_chunk(s, (span){bytes.ptr + at, MIN(bytes.len - at, ORC_CHUNK_BYTES)}, out);
    }
}

typedef struct {
    span plain;         /* NULL if the column has no such stream */
    size_t first_chunk; /* in `chunk_starts` */
} stream;

typedef struct {
    stream of[STREAM_KINDS];
} column_streams;

/* A position in a stream is a byte's offset and then this many numbers, which say how far into a
 * run, and into a byte of bits. A stream that has no positions gives -1. */
static int numbers_after_offset(type_kind type, const column_streams *streams, unsigned kind) {
    bool has_dictionary = streams->of[STREAM_DICTIONARY].plain.ptr;
    if (!streams->of[kind].plain.ptr || (has_dictionary && kind > STREAM_DATA))
        return -1;
    if (kind == STREAM_PRESENT || type == TYPE_BOOLEAN)
        return 2;
    bool has_no_runs = type == TYPE_FLOAT || type == TYPE_DOUBLE || type == TYPE_DECIMAL ||
                       type == TYPE_BINARY || (type == TYPE_STRING && !has_dictionary);
    return kind != STREAM_DATA || !has_no_runs;
}

/* In a compressed stream, a byte's offset becomes that of its chunk and its place in there. */
static void add_positions(const orc_stripe *s, type_kind type, const column_streams *streams,
                          span positions, buf *out) {
    const uint8_t *at = positions.ptr;
    for (unsigned kind = 0; kind < STREAM_ROW_INDEX; kind++) {
        int more = numbers_after_offset(type, streams, kind);
        if (more < 0)
            continue;
        uint64_t offset = varint_take(&at);
        assert(offset <= streams->of[kind].plain.len);
        if (s->compressor.codec != CODEC_NONE) {
            size_t chunk = streams->of[kind].first_chunk + offset / ORC_CHUNK_BYTES;
            varint_add(out, load64(s->chunk_starts.ptr + chunk * sizeof(uint64_t)));
            offset %= ORC_CHUNK_BYTES;
        }
        varint_add(out, offset);
        while (more--)
            varint_add(out, varint_take(&at));
    }
    assert(!positions.len || at == positions.ptr + positions.len);
}

/* `group` is the column's first statistics, and the next are `stride` apart. */
static void make_row_index(const orc_stripe *s, const field *type, const column_streams *streams,
                           const orc_statistics *group, size_t stride, buf *out) {
    span entries = streams->of[STREAM_ROW_INDEX].plain;
    size_t at = 0;
    for (proto_field entry; proto_next(&entries, &entry); at += stride) {
        size_t message = proto_begin(out, 1), positions = proto_begin(out, 1);
        add_positions(s, type->kind, streams, proto_find(entry.bytes, 1).bytes, out);
        proto_end(out, positions);
        orc_statistics_write(type, &group[at], 2, out);
        proto_end(out, message);
    }
}

static void list_stream(unsigned kind, size_t column_number, size_t len, buf *footer) {
    size_t message = proto_begin(footer, 1);
    proto_number(footer, 1, kind);
    proto_number(footer, 2, column_number);
    proto_number(footer, 3, len);
    proto_end(footer, message);
}

static span find_stripe_footer(span file) {
    const uint8_t *last = file.ptr + file.len - 1, *postscript = last - *last;
    uint64_t footer_len = proto_find(span_between(postscript, last), 1).number;
    span stripe = proto_find(span_between(postscript - footer_len, postscript), 3).bytes;
    uint64_t offset =
        proto_find(stripe, 1).number + proto_find(stripe, 2).number + proto_find(stripe, 3).number;
    return (span){file.ptr + offset, proto_find(stripe, 4).number};
}

void orc_stripe_cut(orc_stripe *s, span file, const field *const *columns, size_t column_count,
                    const orc_statistics *groups) {
    column_streams *streams = NEW_ARRAY(column_streams, column_count);
    buf listed = {0}, after_indexes = {0}; /* the new footer's two parts */
    s->index.len = s->data.len = s->footer.len = s->chunk_starts.len = 0;
    const uint8_t *at = file.ptr + strlen(ORC_MAGIC);
    span footer = find_stripe_footer(file);
    for (proto_field f; proto_next(&footer, &f);) {
        if (f.id != 1) { /* an encoding, or the time zone */
            proto_bytes(&after_indexes, f.id, f.bytes);
            continue;
        }
        uint64_t kind = proto_find(f.bytes, 1).number, number = proto_find(f.bytes, 2).number;
        assert(kind < STREAM_KINDS && number < column_count);
        span plain = {at, proto_find(f.bytes, 3).number};
        at += plain.len;
        streams[number].of[kind] = (stream){plain, s->chunk_starts.len / sizeof(uint64_t)};
        if (kind != STREAM_ROW_INDEX)
            list_stream(kind, number, orc_compress(s, plain, &s->data), &after_indexes);
    }
    for (size_t i = 0; i < column_count; i++) {
        s->plain.len = 0;
        make_row_index(s, columns[i], &streams[i], &groups[i], column_count, &s->plain);
        list_stream(STREAM_ROW_INDEX, i, orc_compress(s, buf_span(&s->plain), &s->index), &listed);
    }
    buf_add_span(&listed, buf_span(&after_indexes));
    orc_compress(s, buf_span(&listed), &s->footer);
    buf_free(&listed);
    buf_free(&after_indexes);
    free(streams);
}

void orc_stripe_free(orc_stripe *s) {
    compressor_free(&s->compressor);
    buf *all[] = {&s->index, &s->data, &s->footer, &s->plain, &s->packed, &s->chunk_starts};
    for (size_t i = 0; i < COUNT(all); i++)
        buf_free(all[i]);
}
