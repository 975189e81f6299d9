/* The numbers passed to thrift_* are the field ids in parquet.thrift. */
#include "format/parquet/footer.h"

#include "format/parquet/notes.h"
#include "format/parquet/schema.h"

/* parquet-java distrusts the statistics and DELTA_BYTE_ARRAY pages of a writer whose name it
 * cannot parse in this form. */
#define CREATED_BY PARQUET_CREATOR WEIR_VERSION " (build " WEIR_VERSION ")"

enum { UNORDERED, ASCENDING, DESCENDING };

/* A column chunk, summed up from the notes on its pages. */
typedef struct {
    const parquet_leaf *leaf;
    const page_note *pages; /* its data pages */
    size_t page_count;
    uint64_t offset, dictionary_bytes;
    uint64_t stored_bytes, plain_bytes, entries, nulls;
    size_t pages_by_encoding[ENCODING_LIMIT];
    const bound *lower, *upper; /* NULL without values */
    bool bounded;               /* every page that has values has bounds */
} chunk_summary;

/* The indexes lie before the metadata that points at them, all of one kind together. So the notes
 * are read three times, and the first two passes record how long each index was. */
typedef enum { COLUMN_INDEXES, OFFSET_INDEXES, METADATA } footer_pass;

typedef struct {
    parquet_schema schema;
    codec compression;
    buf *out;
    buf pages; /* page_note: those of the chunk at hand */
    struct {
        uint64_t offset; /* of the next index that the metadata has not pointed at */
        buf lengths;     /* varints */
        const uint8_t *next_length;
    } indexes[METADATA];
} footer;

static bool has_values(const page_note *page) {
    return page->nulls < page->entries;
}

static void widen(const bound **so_far, const bound *b, int direction) {
    int order = *so_far ? bound_compare(b, *so_far) * direction : 1;
    if (order > 0 || (order == 0 && b->exact))
        *so_far = b;
}

static chunk_summary read_chunk(footer *f, const parquet_leaf *leaf, const uint8_t **notes,
                                uint64_t offset) {
    size_t count = varint_take(notes);
    page_note *pages = (page_note *)buf_reserve(&f->pages, count * sizeof *pages);
    chunk_summary c = {.leaf = leaf, .pages = pages, .offset = offset, .bounded = true};
    for (size_t i = 0; i < count; i++) {
        page_note *page = &pages[c.page_count];
        note_take(notes, page);
        c.stored_bytes += page->stored_bytes;
        c.plain_bytes += page->plain_bytes;
        if (page->type == PAGE_DICTIONARY) {
            c.dictionary_bytes = page->stored_bytes;
            continue;
        }
        c.page_count++;
        c.pages_by_encoding[page->encoding]++;
        c.entries += page->entries;
        c.nulls += page->nulls;
        if (page->bounded) {
            widen(&c.lower, &page->lower, -1);
            widen(&c.upper, &page->upper, 1);
        } else if (has_values(page)) {
            c.bounded = false;
        }
    }
    return c;
}

static uint64_t boundary_order(const chunk_summary *c) {
    bool rises = false, falls = false;
    const page_note *last = NULL;
    for (const page_note *page = c->pages; page < c->pages + c->page_count; page++) {
        if (!page->bounded)
            continue;
        if (last) {
            int lower = bound_compare(&page->lower, &last->lower);
            int upper = bound_compare(&page->upper, &last->upper);
            rises |= lower > 0 || upper > 0;
            falls |= lower < 0 || upper < 0;
        }
        last = page;
    }
    return !falls ? ASCENDING : !rises ? DESCENDING : UNORDERED;
}

/* Unless it is told so, a reader must assume NaNs beyond the bounds. A page with one has none. */
static bool is_free_of_nans(const chunk_summary *c) {
    return physical_is_real(c->leaf->type) && c->bounded;
}

static void write_page_bounds(thrift *index, int id, const chunk_summary *c, bool upper) {
    thrift_list(index, id, THRIFT_BINARY, c->page_count);
    for (const page_note *page = c->pages; page < c->pages + c->page_count; page++) {
        if (page->bounded)
            bound_write(upper ? &page->upper : &page->lower, c->leaf->type, index->out);
        else
            thrift_item_binary(index->out, SPAN(""));
    }
}

static void write_column_index(const chunk_summary *c, buf *out) {
    thrift index = thrift_begin(out);
    thrift_list(&index, 1, THRIFT_TRUE, c->page_count); /* null_pages */
    for (size_t i = 0; i < c->page_count; i++)
        buf_add_byte(out, has_values(&c->pages[i]) ? THRIFT_FALSE : THRIFT_TRUE);
    write_page_bounds(&index, 2, c, false);
    write_page_bounds(&index, 3, c, true);
    thrift_i32(&index, 4, boundary_order(c));
    thrift_list(&index, 5, THRIFT_I64, c->page_count);
    for (size_t i = 0; i < c->page_count; i++)
        thrift_item_int(out, c->pages[i].nulls);
    if (is_free_of_nans(c)) {
        thrift_list(&index, 8, THRIFT_I64, c->page_count); /* nan_counts */
        for (size_t i = 0; i < c->page_count; i++)
            thrift_item_int(out, 0);
    }
    thrift_end(&index);
}

static void write_offset_index(const chunk_summary *c, buf *out) {
    thrift index = thrift_begin(out);
    thrift_list(&index, 1, THRIFT_STRUCT, c->page_count);
    uint64_t offset = c->offset + c->dictionary_bytes, row = 0;
    for (const page_note *page = c->pages; page < c->pages + c->page_count; page++) {
        thrift location = thrift_begin(out);
        thrift_i64(&location, 1, offset);
        thrift_i32(&location, 2, page->stored_bytes);
        thrift_i64(&location, 3, row);
        thrift_end(&location);
        offset += page->stored_bytes;
        row += page->rows;
    }
    thrift_end(&index);
}

static void write_statistics(thrift *metadata, const chunk_summary *c) {
    thrift statistics = thrift_struct(metadata, 12);
    thrift_i64(&statistics, 3, c->nulls);
    if (c->bounded && c->lower) {
        thrift_field(&statistics, 5, THRIFT_BINARY);
        bound_write(c->upper, c->leaf->type, statistics.out);
        thrift_field(&statistics, 6, THRIFT_BINARY);
        bound_write(c->lower, c->leaf->type, statistics.out);
        thrift_bool(&statistics, 7, c->upper->exact);
        thrift_bool(&statistics, 8, c->lower->exact);
    }
    if (is_free_of_nans(c))
        thrift_i64(&statistics, 9, 0); /* nan_count */
    thrift_end(&statistics);
}

static void write_encodings(thrift *metadata, const chunk_summary *c) {
    unsigned used = 1U << ENCODING_RLE | (c->dictionary_bytes ? 1U << ENCODING_PLAIN : 0);
    for (unsigned encoding = 0; encoding < ENCODING_LIMIT; encoding++)
        used |= c->pages_by_encoding[encoding] ? 1U << encoding : 0;
    thrift_list(metadata, 2, THRIFT_I32, (size_t)__builtin_popcount(used));
    for (; used; used &= used - 1)
        thrift_item_int(metadata->out, (uint64_t)__builtin_ctz(used));
}

static void write_page_count(buf *out, page_type type, unsigned encoding, size_t count) {
    thrift item = thrift_begin(out);
    thrift_i32(&item, 1, type);
    thrift_i32(&item, 2, encoding);
    thrift_i32(&item, 3, count);
    thrift_end(&item);
}

/* These tell a reader whether the dictionary holds all of a chunk's values. */
static void write_page_counts(thrift *metadata, const chunk_summary *c) {
    size_t kinds = c->dictionary_bytes > 0;
    for (unsigned encoding = 0; encoding < ENCODING_LIMIT; encoding++)
        kinds += c->pages_by_encoding[encoding] > 0;
    thrift_list(metadata, 13, THRIFT_STRUCT, kinds);
    if (c->dictionary_bytes)
        write_page_count(metadata->out, PAGE_DICTIONARY, ENCODING_PLAIN, 1);
    for (unsigned encoding = 0; encoding < ENCODING_LIMIT; encoding++)
        if (c->pages_by_encoding[encoding])
            write_page_count(metadata->out, PAGE_DATA, encoding, c->pages_by_encoding[encoding]);
}

static void point_at_index(footer *f, thrift *column_chunk, int id, footer_pass which) {
    uint64_t len = varint_take(&f->indexes[which].next_length);
    if (len == 0)
        return;
    thrift_i64(column_chunk, id, f->indexes[which].offset);
    thrift_i32(column_chunk, id + 1, len);
    f->indexes[which].offset += len;
}

static void write_column_chunk(footer *f, const chunk_summary *c) {
    thrift column_chunk = thrift_begin(f->out);
    thrift_i64(&column_chunk, 2, 0); /* file_offset: required, and no longer used */
    thrift metadata = thrift_struct(&column_chunk, 3);
    thrift_i32(&metadata, 1, c->leaf->type);
    write_encodings(&metadata, c);
    thrift_list(&metadata, 3, THRIFT_BINARY, c->leaf->depth);
    buf_add(f->out, f->schema.paths.ptr + c->leaf->path_start, c->leaf->path_len);
    thrift_i32(&metadata, 4, parquet_codec_id(f->compression));
    thrift_i64(&metadata, 5, c->entries);
    thrift_i64(&metadata, 6, c->plain_bytes);
    thrift_i64(&metadata, 7, c->stored_bytes);
    thrift_i64(&metadata, 9, c->offset + c->dictionary_bytes);
    if (c->dictionary_bytes)
        thrift_i64(&metadata, 11, c->offset);
    write_statistics(&metadata, c);
    write_page_counts(&metadata, c);
    thrift_end(&metadata);
    point_at_index(f, &column_chunk, 4, OFFSET_INDEXES);
    point_at_index(f, &column_chunk, 6, COLUMN_INDEXES);
    thrift_end(&column_chunk);
}

static void write_indexes(footer *f, const placed_block *b, footer_pass pass) {
    const uint8_t *notes = b->notes.ptr;
    varint_take(&notes); /* rows */
    uint64_t offset = b->offset;
    for (size_t i = 0; i < f->schema.leaf_count; i++) {
        chunk_summary c = read_chunk(f, &f->schema.leaves[i], &notes, offset);
        size_t start = f->out->len;
        if (pass == OFFSET_INDEXES)
            write_offset_index(&c, f->out);
        else if (c.bounded)
            write_column_index(&c, f->out);
        varint_add(&f->indexes[pass].lengths, f->out->len - start);
        offset += c.stored_bytes;
    }
}

static void write_row_group(footer *f, const placed_block *b) {
    const uint8_t *notes = b->notes.ptr;
    uint64_t rows = varint_take(&notes), stored_bytes = 0, plain_bytes = 0;
    thrift group = thrift_begin(f->out);
    thrift_list(&group, 1, THRIFT_STRUCT, f->schema.leaf_count);
    for (size_t i = 0; i < f->schema.leaf_count; i++) {
        chunk_summary c = read_chunk(f, &f->schema.leaves[i], &notes, b->offset + stored_bytes);
        write_column_chunk(f, &c);
        stored_bytes += c.stored_bytes;
        plain_bytes += c.plain_bytes;
    }
    thrift_i64(&group, 2, plain_bytes);
    thrift_i64(&group, 3, rows);
    thrift_i64(&group, 5, b->offset);
    thrift_i64(&group, 6, stored_bytes);
    thrift_end(&group);
}

static void write_metadata(footer *f, const placed_block *blocks, size_t block_count) {
    uint64_t rows = 0;
    for (size_t i = 0; i < block_count; i++) {
        const uint8_t *notes = blocks[i].notes.ptr;
        rows += varint_take(&notes);
    }
    thrift metadata = thrift_begin(f->out);
    thrift_i32(&metadata, 1, 1); /* version */
    thrift_list(&metadata, 2, THRIFT_STRUCT, f->schema.element_count);
    buf_add_span(f->out, buf_span(&f->schema.elements));
    thrift_i64(&metadata, 3, rows);
    thrift_list(&metadata, 4, THRIFT_STRUCT, block_count);
    for (size_t i = 0; i < block_count; i++)
        write_row_group(f, &blocks[i]);
    thrift_binary(&metadata, 6, SPAN(CREATED_BY));
    thrift_list(&metadata, 7, THRIFT_STRUCT, f->schema.leaf_count);
    for (size_t i = 0; i < f->schema.leaf_count; i++) {
        thrift order = thrift_begin(f->out);
        thrift_empty_struct(&order, 1); /* the order that the type defines */
        thrift_end(&order);
    }
    thrift_end(&metadata);
}

void parquet_footer(const format_options *options, size_t columns, const placed_block *blocks,
                    size_t block_count, uint64_t end, buf *out) {
    footer f = {.schema = parquet_schema_make(options->schema, columns),
                .compression = options->compression,
                .out = out};
    size_t start = out->len;
    for (footer_pass pass = COLUMN_INDEXES; pass < METADATA; pass++) {
        f.indexes[pass].offset = end + (out->len - start);
        for (size_t i = 0; i < block_count; i++)
            write_indexes(&f, &blocks[i], pass);
        f.indexes[pass].next_length = f.indexes[pass].lengths.ptr;
    }
    start = out->len;
    write_metadata(&f, blocks, block_count);
    assert(out->len - start <= INT32_MAX);
    uint32_t len = (uint32_t)(out->len - start);
    buf_add(out, &len, sizeof len);
    buf_add_text(out, PARQUET_MAGIC);

    for (footer_pass pass = COLUMN_INDEXES; pass < METADATA; pass++)
        buf_free(&f.indexes[pass].lengths);
    buf_free(&f.pages);
    parquet_schema_free(&f.schema);
}
