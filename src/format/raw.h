/* raw.h: formats that write the bytes of one binary column as they are, row after row. Each has its
 * own compression, whatever the options say. */
#pragma once

#include "format/format.h"

extern const format format_raw, format_raw_gzip, format_raw_zip;
/* In the stream framings of xerial's snappy-java, and of Hadoop's SnappyCodec. */
extern const format format_raw_snappy, format_raw_hadoop_snappy;

/* The rest is what they share. */

typedef struct {
    compressor snappy;
    struct isal_zstream *deflate; /* these two are made by the first that needs them */
    uint8_t *deflate_tables;
} raw_tools;

/* Appends `text` in a form that joins with what any other call appends. */
typedef void raw_packer(raw_tools *tools, span text, buf *out);

/* A block's notes. */
typedef struct {
    uint64_t len; /* before packing */
    uint64_t crc;
} raw_notes;

encoder *raw_encoder_new(const format_options *options, raw_packer *pack);

/* Appends a packed line feed, if the options ask for them. */
void raw_joint(const format_options *options, raw_packer *pack, buf *out);
