#include "store/text_stream.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "base/memory.h"

enum { MAGIC_BYTES = 4, HEADER_BYTES = 4 * KIB, READ_BYTES = 128 * KIB };

static bool is_zstd(uint32_t magic) {
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static void choose_codec(text_stream *s, const uint8_t magic[MAGIC_BYTES]) {
    if (magic[0] == 0x1F && magic[1] == 0x8B)
        s->gzip = allocate(sizeof *s->gzip);
    else if (is_zstd(load32(magic)))
        s->zstd = allocated(ZSTD_createDCtx());
}

bool text_stream_open(text_stream *s, const input *in, pipe_memory *pipe, uint64_t start,
                      uint64_t end, error *err) {
    *s =
        (text_stream){.name = strcmp(in->path, "-") ? in->path : "standard input", .offset = start};
    uint8_t magic[MAGIC_BYTES] = {0};
    size_t got;
    if (!stored_open(&s->stored, in, pipe, err) ||
        !stored_read(&s->stored, magic, sizeof magic, 0, &got, err))
        return false;
    s->stored.size = end;
    if (in->is_pipe) {
        buf_add(&s->pending, magic, got);
        s->offset = got;
    }
    choose_codec(s, magic);
    return true;
}

void text_stream_open_bytes(text_stream *s, const char *name, span bytes) {
    *s = (text_stream){.name = name, .stored = {.memory = bytes.ptr, .size = bytes.len}};
    if (bytes.len >= MAGIC_BYTES)
        choose_codec(s, bytes.ptr);
}

void text_stream_close(text_stream *s) {
    stored_close(&s->stored);
    buf_free(&s->pending);
    free(s->gzip);
    ZSTD_freeDCtx(s->zstd);
    *s = (text_stream){0};
}

static bool read_stored(text_stream *s, uint8_t *to, size_t len, size_t *got, error *err) {
    bool ok = stored_read(&s->stored, to, len, s->offset, got, err);
    s->offset += *got;
    return ok;
}

static bool inflate_some(text_stream *s, ZSTD_inBuffer *in, ZSTD_outBuffer *out, error *err) {
    const uint8_t *bytes = in->src;
    struct inflate_state *state = s->gzip;
    if (!s->in_member) {
        /* Tape-style writers pad the last member with zeros. */
        while (in->pos < in->size && !bytes[in->pos])
            in->pos++;
        if (in->pos == in->size)
            return true;
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP;
    }
    state->next_in = (uint8_t *)bytes + in->pos;
    state->avail_in = (uint32_t)(in->size - in->pos);
    state->next_out = (uint8_t *)out->dst + out->pos;
    state->avail_out = (uint32_t)(out->size - out->pos);
    int status = isal_inflate(state);
    in->pos = in->size - state->avail_in;
    out->pos = out->size - state->avail_out;
    s->in_member = state->block_state != ISAL_BLOCK_FINISH;
    return status == ISAL_DECOMP_OK ||
           fail(err, ERR_INPUT, "%s is a damaged gzip file%s", s->name,
                status == ISAL_INCORRECT_CHECKSUM ? ": its checksum is wrong" : "");
}

static bool unzstd_some(text_stream *s, ZSTD_inBuffer *in, ZSTD_outBuffer *out, error *err) {
    size_t status = ZSTD_decompressStream(s->zstd, out, in);
    s->in_member = status != 0;
    return !ZSTD_isError(status) ||
           fail(err, ERR_INPUT, "%s is a zstd file that cannot be read: %s", s->name,
                ZSTD_getErrorName(status));
}

static bool top_up(text_stream *s, error *err) {
    size_t got;
    s->pending.len -= s->pending_used;
    if (s->pending.len)
        memmove(s->pending.ptr, s->pending.ptr + s->pending_used, s->pending.len);
    s->pending_used = 0;
    bool ok = read_stored(s, buf_reserve(&s->pending, READ_BYTES), READ_BYTES, &got, err);
    s->pending.len += got;
    return ok;
}

static bool decompress(text_stream *s, ZSTD_outBuffer *out, error *err) {
    while (out->pos < out->size) {
        /* A gzip member's header, with its file name, is best given to isa-l in one piece. */
        if (s->pending.len - s->pending_used <= (s->in_member ? 0 : HEADER_BYTES) &&
            !top_up(s, err))
            return false;
        if (!s->pending.len && !s->in_member)
            return true;
        ZSTD_inBuffer in = {s->pending.ptr, s->pending.len, s->pending_used};
        size_t before = out->pos;
        if (!(s->gzip ? inflate_some : unzstd_some)(s, &in, out, err))
            return false;
        s->pending_used = in.pos;
        if (!s->pending.len && s->in_member && out->pos == before)
            return fail(err, ERR_INPUT, "%s is a %s file that is cut off", s->name,
                        s->gzip ? "gzip" : "zstd");
    }
    return true;
}

bool text_stream_read(text_stream *s, uint8_t *to, size_t len, size_t *got, error *err) {
    if (s->gzip || s->zstd) {
        ZSTD_outBuffer out = {to, len, 0};
        bool ok = decompress(s, &out, err);
        *got = out.pos;
        return ok;
    }
    size_t early = MIN(s->pending.len - s->pending_used, len);
    if (early)
        memcpy(to, s->pending.ptr + s->pending_used, early);
    s->pending_used += early;
    bool ok = read_stored(s, to + early, len - early, got, err);
    *got += early;
    return ok;
}
