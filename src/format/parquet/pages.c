#include "format/parquet/pages.h"

#include "format/parquet/thrift.h"

enum {
    SMALLEST_TO_SHRINK = 64,
    SMALLEST_TO_JUDGE = 2 * KIB,
    WORTHWHILE_SAVING = 8, /* one part in this many */
    MOST_FAILURES = 5,
};

static void insert(buf *b, size_t offset, span bytes) {
    if (bytes.len == 0)
        return;
    buf_reserve(b, bytes.len);
    memmove(b->ptr + offset + bytes.len, b->ptr + offset, b->len - offset);
    memcpy(b->ptr + offset, bytes.ptr, bytes.len);
    b->len += bytes.len;
}

/* A Snappy block that is one literal, with its length in four bytes if the tag cannot hold it. */
static void add_snappy_literal(buf *out, span head, span tail) {
    uint32_t last = (uint32_t)(head.len + tail.len - 1);
    varint_add(out, last + 1);
    buf_add_byte(out, (uint8_t)((last < 60 ? last : 63) << 2));
    if (last >= 60)
        buf_add(out, &last, sizeof last);
    buf_add_span(out, head);
    buf_add_span(out, tail);
}

static bool should_skip(shrink_record *record, size_t len) {
    if (len < SMALLEST_TO_SHRINK)
        return true;
    if (len < SMALLEST_TO_JUDGE || record->pages_to_skip == 0)
        return false;
    record->pages_to_skip--;
    return true;
}

static void judge(shrink_record *record, size_t before, size_t after) {
    if (before < SMALLEST_TO_JUDGE)
        return;
    bool shrank = after <= before - before / WORTHWHILE_SAVING;
    record->failures = shrank ? 0 : (uint8_t)MIN(record->failures + 1, MOST_FAILURES);
    record->pages_to_skip = shrank ? 0 : (uint8_t)(1 << record->failures);
}

static void write_header(buf *out, const page_note *note, size_t plain, size_t stored) {
    thrift header = thrift_begin(out);
    thrift_i32(&header, 1, note->type);
    thrift_i32(&header, 2, plain);
    thrift_i32(&header, 3, stored);
    thrift detail = thrift_struct(&header, note->type == PAGE_DATA ? 5 : 7);
    thrift_i32(&detail, 1, note->entries);
    thrift_i32(&detail, 2, note->encoding);
    if (note->type == PAGE_DATA) {
        thrift_i32(&detail, 3, ENCODING_RLE); /* definition levels */
        thrift_i32(&detail, 4, ENCODING_RLE); /* repetition levels */
    }
    thrift_end(&detail);
    thrift_end(&header);
}

page_place pages_add(page_store *s, page_note *note, span head, buf *tail, shrink_record *record) {
    size_t offset = s->bytes.len, plain = head.len + tail->len;
    if (s->compressor.codec == CODEC_SNAPPY && should_skip(record, plain)) {
        add_snappy_literal(&s->bytes, head, buf_span(tail));
    } else {
        if (tail->len)
            insert(tail, 0, head);
        compressor_run(&s->compressor, tail->len ? buf_span(tail) : head, &s->bytes);
        judge(record, plain, s->bytes.len - offset);
    }
    tail->len = s->header.len = 0;
    write_header(&s->header, note, plain, s->bytes.len - offset);
    insert(&s->bytes, offset, buf_span(&s->header));
    note->plain_bytes = s->header.len + plain;
    note->stored_bytes = s->bytes.len - offset;
    return (page_place){offset, note->stored_bytes};
}

void pages_free(page_store *s) {
    buf_free(&s->bytes);
    buf_free(&s->header);
    compressor_free(&s->compressor);
}
