/* codec.h: compression of bytes that are all in memory, and the codecs' names. */
#pragma once

#include "base/buf.h"

typedef enum { CODEC_NONE, CODEC_SNAPPY, CODEC_ZSTD, CODEC_GZIP } codec;

/* "none", "snappy", "zstd" or "gzip". */
extern const char *const codec_names[CODEC_GZIP + 1];
const char *codec_name(codec which);

/* What the name of a file that is compressed whole ends with: ".gz", ".zst" or "". */
const char *codec_extension(codec which);

/* Ignores ASCII case, and also takes "uncompressed". */
bool codec_from_name(const char *name, codec *out);

/* One thread uses a compressor at a time. Set `codec` and zero the rest: the library's state is
 * made on first use. */
typedef struct {
    codec codec;
    struct ZSTD_CCtx_s *zstd;
    struct libdeflate_compressor *gzip;
} compressor;

/* Appends one raw Snappy block, zstd frame or gzip member; with CODEC_NONE, the bytes. */
void compressor_run(compressor *c, span bytes, buf *out);
void compressor_free(compressor *c);
