/* gzip and ZIP. A file is one deflate stream however many blocks it has, since ZIP allows no more
 * and some readers of gzip stop silently after the first member. */
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>

#include "base/memory.h"
#include "format/raw.h"

#define LAST_DEFLATE_BLOCK SPAN("\x03\x00") /* it is empty */
#define ENTRY_NAME "records"
#define CRC_POLYNOMIAL UINT32_C(0xEDB88320)
enum { ZIP_LOCAL_HEADER_BYTES = 30 + sizeof ENTRY_NAME - 1 };

/* A full flush ends on a byte's edge, and leaves the stream open. */
static void pack(raw_tools *tools, span text, buf *out) {
    if (!tools->deflate) {
        tools->deflate = NEW(struct isal_zstream);
        tools->deflate_tables = allocate(ISAL_DEF_LVL1_DEFAULT);
    }
    struct isal_zstream *z = tools->deflate;
    isal_deflate_stateless_init(z);
    z->level = 1;
    z->level_buf = tools->deflate_tables;
    z->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    z->flush = FULL_FLUSH;
    z->next_in = (uint8_t *)text.ptr;
    z->avail_in = (uint32_t)text.len;
    /* What does not compress is stored, at 5 bytes more for each 64 KiB. */
    z->avail_out = (uint32_t)(text.len + text.len / KIB + KIB);
    z->next_out = buf_reserve(out, z->avail_out);
    int status = isal_deflate_stateless(z);
    assert(status == COMP_OK);
    out->len = (size_t)(z->next_out - out->ptr);
}

static encoder *new_encoder(const format_options *options) {
    return raw_encoder_new(options, pack);
}

static void joint(const format_options *options, buf *out) {
    raw_joint(options, pack, out);
}

/* The product of two polynomials modulo the CRC's. The top bit is the constant term. */
static uint32_t crc_multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (; a; a <<= 1) {
        product ^= a >> 31 ? b : 0;
        b = b >> 1 ^ (b & 1 ? CRC_POLYNOMIAL : 0);
    }
    return product;
}

/* Each byte that follows a text multiplies its CRC by x^8. */
static uint32_t crc_join(uint32_t crc, raw_notes next) {
    uint32_t power = UINT32_C(1) << (31 - 8);
    for (uint64_t len = next.len; len; len >>= 1, power = crc_multiply(power, power))
        if (len & 1)
            crc = crc_multiply(crc, power);
    return crc ^ (uint32_t)next.crc;
}

static raw_notes notes_of_all(const format_options *options, const placed_block *blocks,
                              size_t count) {
    raw_notes all = {0}, next;
    for (size_t i = 0; i < count; i++) {
        if (i && options->separates_rows)
            all = (raw_notes){all.len + 1, libdeflate_crc32((uint32_t)all.crc, "\n", 1)};
        memcpy(&next, blocks[i].notes.ptr, sizeof next);
        all = (raw_notes){all.len + next.len, crc_join((uint32_t)all.crc, next)};
    }
    return all;
}

static void add_number(buf *out, uint64_t value, size_t width) {
    buf_add(out, &value, width);
}

static void gzip_header(const format_options *options, buf *out) {
    (void)options;
    buf_add_span(out, SPAN("\x1F\x8B\x08\0\0\0\0\0\0\xFF"));
}

static void gzip_footer(const format_options *options, size_t columns, const placed_block *blocks,
                        size_t block_count, uint64_t end, buf *out) {
    (void)columns, (void)end;
    raw_notes all = notes_of_all(options, blocks, block_count);
    buf_add_span(out, LAST_DEFLATE_BLOCK);
    add_number(out, all.crc, 4);
    add_number(out, all.len, 4);
}

const format format_raw_gzip = {.name = "gzip",
                                .extension = ".gz",
                                .new_encoder = new_encoder,
                                .header = gzip_header,
                                .joint = joint,
                                .footer = gzip_footer};

static bool needs_zip64(uint64_t len, uint64_t packed_len) {
    return MAX(len, packed_len) >= UINT32_MAX;
}

/* What the local header and the central directory both say of the entry. */
static void add_entry(buf *out, raw_notes all, uint64_t packed_len) {
    bool is_large = needs_zip64(all.len, packed_len);
    add_number(out, is_large ? 45 : 20, 2); /* the version that can read it */
    add_number(out, 1 << 3, 2);             /* the sizes follow the data */
    add_number(out, 8, 2);                  /* deflate */
    add_number(out, 0x00210000, 4);         /* 1980-01-01, the earliest time there is */
    add_number(out, all.crc, 4);
    add_number(out, is_large ? UINT32_MAX : packed_len, 4);
    add_number(out, is_large ? UINT32_MAX : all.len, 4);
    add_number(out, strlen(ENTRY_NAME), 2);
    add_number(out, is_large ? 20 : 0, 2); /* the extra field's length */
}

static void zip_header(const format_options *options, buf *out) {
    (void)options;
    buf_add_text(out, "PK\3\4");
    add_entry(out, (raw_notes){0}, 0);
    buf_add_text(out, ENTRY_NAME);
}

static void add_directory(buf *out, raw_notes all, uint64_t packed_len) {
    buf_add_text(out, "PK\1\2");
    add_number(out, 45, 2); /* the version that made it */
    add_entry(out, all, packed_len);
    /* No comment, the first disk, no attributes, and the local header at offset 0. */
    buf_add(out, (const uint8_t[14]){0}, 14);
    buf_add_text(out, ENTRY_NAME);
    if (needs_zip64(all.len, packed_len)) {
        add_number(out, 1, 2);
        add_number(out, 16, 2);
        add_number(out, all.len, 8);
        add_number(out, packed_len, 8);
    }
}

/* Files end far below 4 GiB, so only the entry's sizes can need ZIP64. */
static void zip_footer(const format_options *options, size_t columns, const placed_block *blocks,
                       size_t block_count, uint64_t end, buf *out) {
    (void)columns;
    raw_notes all = notes_of_all(options, blocks, block_count);
    uint64_t packed_len = end + LAST_DEFLATE_BLOCK.len - ZIP_LOCAL_HEADER_BYTES;
    size_t start = out->len, width = needs_zip64(all.len, packed_len) ? 8 : 4;
    buf_add_span(out, LAST_DEFLATE_BLOCK);
    buf_add_text(out, "PK\7\x08");
    add_number(out, all.crc, 4);
    add_number(out, packed_len, width);
    add_number(out, all.len, width);

    size_t directory = out->len;
    add_directory(out, all, packed_len);
    size_t directory_len = out->len - directory;
    /* One entry, on the first disk. */
    buf_add_span(out, SPAN("PK\5\6\0\0\0\0\1\0\1\0"));
    add_number(out, directory_len, 4);
    add_number(out, end + directory - start, 4);
    add_number(out, 0, 2); /* no comment */
}

const format format_raw_zip = {.name = "zip",
                               .extension = ".zip",
                               .new_encoder = new_encoder,
                               .header = zip_header,
                               .joint = joint,
                               .footer = zip_footer};
