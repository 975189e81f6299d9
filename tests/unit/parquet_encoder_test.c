/* What format.h promises of an encoder. tests/test_parquet.py reads the files themselves. */
#include "base/isa.h"
#include "check.h"
#include "format/format.h"

static field schema;
static const format_options options = {&schema, CODEC_SNAPPY};

/* Row i depends on i alone. */
static void add_rows(encoder *e, size_t from, size_t to) {
    batch b;
    batch_init(&b, &schema);
    column_reserve(&b.root, to - from);
    column *id = &b.root.children[0], *tags = &b.root.children[1], *tag = &tags->children[0];
    for (size_t i = from, elements = 0; i < to; i++) {
        if (i % 7)
            COLUMN_PUT(id, i - from, int64_t, (int64_t)(i * i));
        if (i % 5 == 0)
            continue;
        column_reserve(tag, elements + 4);
        for (size_t k = 0; k < i % 4; k++, elements++) {
            char text[32];
            snprintf(text, sizeof text, "tag %zu", i * k % 300);
            if ((i + k) % 11)
                COLUMN_PUT(tag, elements, span, arena_copy(&b.text, span_of(text)));
        }
        COLUMN_PUT(tags, i - from, uint32_t, (uint32_t)elements);
    }
    batch_finish(&b, to - from);
    e->add(e, &b);
    batch_free(&b);
}

static buf take_bytes(encoder *e) {
    block b = e->take(e);
    buf bytes = {0};
    for (size_t i = 0; i < b.part_count; i++)
        buf_add_span(&bytes, b.parts[i]);
    CHECK(bytes.len == b.bytes, "%zu bytes in the parts", bytes.len);
    buf_add_span(&bytes, b.notes);
    return bytes;
}

static buf encode(size_t rows, size_t batch_rows) {
    encoder *e = format_parquet.new_encoder(&options);
    for (size_t row = 0; row < rows; row += batch_rows)
        add_rows(e, row, MIN(row + batch_rows, rows));
    buf bytes = take_bytes(e);
    e->free(e);
    return bytes;
}

static void check_same(buf a, buf b, const char *what) {
    CHECK(a.len > 0 && span_equal(buf_span(&a), buf_span(&b)), "%s", what);
    buf_free(&a);
    buf_free(&b);
}

static void a_large_batch_is_cut_into_pages(void) {
    check_same(encode(60000, 60000), encode(60000, 8192), "one batch and several");
}

static void instruction_sets_agree(void) {
    for (isa which = ISA_PORTABLE + 1; which < ISA_COUNT; which++) {
        if (!isa_supported(which))
            continue;
        isa_active = ISA_PORTABLE;
        buf portable = encode(30000, 777);
        isa_active = which;
        check_same(portable, encode(30000, 777), isa_name(which));
    }
}

static void blocks_leave_nothing_behind(void) {
    encoder *e = format_parquet.new_encoder(&options);
    for (size_t rows = 1; rows < 3000; rows *= 3) {
        add_rows(e, rows, 3 * rows);
        block b = e->take(e);
        CHECK(b.rows == 2 * rows && b.part_count == 1, "%zu parts", b.part_count);
        b = e->take(e);
        CHECK(b.rows == 0 && b.bytes == 0 && b.part_count == 0, "a block without rows");
        add_rows(e, 0, 500);
        check_same(take_bytes(e), encode(500, 500), "a used encoder and a new one");
    }
    e->free(e);
}

static void held_follows_the_data(void) {
    encoder *e = format_parquet.new_encoder(&options);
    add_rows(e, 0, 10);
    CHECK(e->held(e) > 0 && e->held(e) < 4 * KIB, "%zu bytes for ten rows", e->held(e));
    add_rows(e, 10, 200000);
    size_t held = e->held(e), bytes = e->take(e).bytes;
    CHECK(held > bytes / 2 && held < bytes + MIB, "%zu held for a block of %zu", held, bytes);
    CHECK(e->held(e) == 0, "%zu held after a block", e->held(e));
    e->free(e);
}

int main(void) {
    schema.kind = TYPE_STRUCT;
    field_add(&schema, "id", TYPE_BIGINT);
    field_add(field_add(&schema, "tags", TYPE_ARRAY), "element", TYPE_STRING);
    schema_assign_ids(&schema);
    RUN(a_large_batch_is_cut_into_pages);
    RUN(instruction_sets_agree);
    RUN(blocks_leave_nothing_behind);
    RUN(held_follows_the_data);
    field_free(&schema);
    return test_summary();
}
