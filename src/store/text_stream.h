/* text_stream.h: an input's text, in order: plain, gzip or zstd, known by its first bytes. */
#pragma once

#include "store/stored.h"

/* A zeroed stream is closed. */
typedef struct {
    const char *name;
    stored stored;
    uint64_t offset; /* of the next stored byte to read */
    buf pending;     /* read, and not yet used from `pending_used` on */
    size_t pending_used;
    struct inflate_state *gzip;
    struct ZSTD_DCtx_s *zstd;
    bool in_member; /* so the input must not end here */
} text_stream;

/* Covers the stored bytes from `start` up to `end`. Those of a compressed file start a member. */
MUST_USE bool text_stream_open(text_stream *s, const input *in, pipe_memory *pipe, uint64_t start,
                               uint64_t end, error *err);

/* Covers bytes in memory, which it borrows. `name` is what errors call them. */
void text_stream_open_bytes(text_stream *s, const char *name, span bytes);

/* Reads `len` bytes, or fewer at the end. Damage, or a cut-off member, is ERR_INPUT. */
MUST_USE bool text_stream_read(text_stream *s, uint8_t *to, size_t len, size_t *got, error *err);
void text_stream_close(text_stream *s);

/* Whether its text can be read at any offset. */
static inline bool text_stream_is_plain_file(const text_stream *s) {
    return !s->gzip && !s->zstd && !s->stored.pipe;
}
