/* format.h: what every output format offers. A file is a header, blocks and a footer. Encoders
 * make blocks on any number of threads without knowing where, or in which file, they will lie. */
#pragma once

#include "base/buf.h"
#include "column/batch.h"
#include "format/codec.h"

typedef struct {
    uint8_t delimiter; /* 0 is a comma */
    bool omits_header;
    /* The last column, _extra, is written first, so that a file from before the table had more
     * columns is right by position. The guard against formulas can be undone: see csv.c. */
    bool for_table;
} csv_style;

/* Which of `count` columns has that place in a line. */
static inline size_t csv_column_at(csv_style style, size_t place, size_t count) {
    return !style.for_table ? place : (place ? place : count) - 1;
}

typedef struct {
    const field *schema; /* with ids; outlives everything made from it */
    codec compression;
    bool separates_rows; /* in the raw formats: with a line feed, and none after the last */
    csv_style csv;
} format_options;

/* Encoded rows: a row group or a stripe. It borrows from the encoder until its next call. */
typedef struct {
    const span *parts; /* the bytes for the file, in order */
    size_t part_count;
    uint64_t bytes;
    uint64_t rows;
    span notes; /* what the footer needs to know of this block; opaque, and safe to copy */
} block;

typedef struct {
    uint64_t offset; /* in the file */
    span notes;
} placed_block;

/* One thread uses an encoder at a time. It keeps its buffers from block to block. */
typedef struct encoder encoder;
struct encoder {
    /* Copies what it needs. The batch starts with the schema's columns; any more are ignored. */
    void (*add)(encoder *e, const batch *b);
    /* Roughly the memory that the rows added since the last block take up. */
    size_t (*held)(const encoder *e);
    /* Ends the block. With no rows added it is empty, and has no place in a file. */
    block (*take)(encoder *e);
    void (*free)(encoder *e);
};

typedef struct {
    const char *name;
    const char *extension; /* with its dot */
    /* A line for each row. Its codec, gzip or zstd, covers the whole file and adds to its name. */
    bool is_text;
    bool has_fixed_columns; /* its footer cannot leave a column out */
    bool is_flat;           /* it has no place for structs, so records are flattened for it */
    encoder *(*new_encoder)(const format_options *options);
    /* Appends what comes before the first block. */
    void (*header)(const format_options *options, buf *out);
    /* Appends what comes between two blocks; or NULL. */
    void (*joint)(const format_options *options, buf *out);
    /* Appends what comes after the last block, at offset `end`. The file shows only the first
     * `columns` of the schema: Parquet can leave out a last column that turned out to be empty. */
    void (*footer)(const format_options *options, size_t columns, const placed_block *blocks,
                   size_t block_count, uint64_t end, buf *out);
} format;

extern const format format_parquet, format_orc, format_csv, format_excel, format_jsonl;

/* Athena's result files. The first has a header, quotes around every value and nothing for NULL.
 * The second, for SHOW and DESCRIBE, has no header, and tabs between the values of a line. */
extern const format format_athena_csv, format_athena_text;
