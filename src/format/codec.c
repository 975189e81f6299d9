#include "format/codec.h"

#include <libdeflate.h>
#include <snappy-c.h>
#include <zstd.h>

#include "base/memory.h"

/* The quickest levels: higher ones cost several times as much for a few percent. */
enum { ZSTD_LEVEL = 1, GZIP_LEVEL = 1 };

const char *const codec_names[] = {"none", "snappy", "zstd", "gzip"};

const char *codec_name(codec which) {
    return codec_names[which];
}

const char *codec_extension(codec which) {
    return which == CODEC_GZIP ? ".gz" : which == CODEC_ZSTD ? ".zst" : "";
}

bool codec_from_name(const char *name, codec *out) {
    if (span_equal_fold(span_of(name), SPAN("uncompressed")))
        name = codec_names[CODEC_NONE];
    for (size_t i = 0; i < COUNT(codec_names); i++) {
        if (span_equal_fold(span_of(name), span_of(codec_names[i]))) {
            *out = (codec)i;
            return true;
        }
    }
    return false;
}

static void run_snappy(span bytes, buf *out) {
    size_t len = snappy_max_compressed_length(bytes.len);
    char *to = (char *)buf_reserve(out, len);
    snappy_status status = snappy_compress((const char *)bytes.ptr, bytes.len, to, &len);
    assert(status == SNAPPY_OK);
    out->len += len;
}

static void run_zstd(compressor *c, span bytes, buf *out) {
    if (!c->zstd)
        c->zstd = allocated(ZSTD_createCCtx());
    size_t room = ZSTD_compressBound(bytes.len);
    size_t len =
        ZSTD_compressCCtx(c->zstd, buf_reserve(out, room), room, bytes.ptr, bytes.len, ZSTD_LEVEL);
    if (ZSTD_isError(len)) /* with that much room, only memory can be lacking */
        allocated(NULL);
    out->len += len;
}

static void run_gzip(compressor *c, span bytes, buf *out) {
    if (!c->gzip)
        c->gzip = allocated(libdeflate_alloc_compressor(GZIP_LEVEL));
    size_t room = libdeflate_gzip_compress_bound(c->gzip, bytes.len);
    uint8_t *to = buf_reserve(out, room);
    out->len += libdeflate_gzip_compress(c->gzip, bytes.ptr, bytes.len, to, room);
}

void compressor_run(compressor *c, span bytes, buf *out) {
    switch (c->codec) {
    case CODEC_NONE:
        buf_add_span(out, bytes);
        break;
    case CODEC_SNAPPY:
        run_snappy(bytes, out);
        break;
    case CODEC_ZSTD:
        run_zstd(c, bytes, out);
        break;
    case CODEC_GZIP:
        run_gzip(c, bytes, out);
        break;
    }
}

void compressor_free(compressor *c) {
    ZSTD_freeCCtx(c->zstd);
    libdeflate_free_compressor(c->gzip);
    *c = (compressor){.codec = c->codec};
}
