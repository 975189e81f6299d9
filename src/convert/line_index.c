#include "convert/line_index.h"

#include "base/memory.h"
#include "store/text_stream.h"
#include "json/framing.h"

static bool count_up_to(line_index *index, text_stream *s, uint64_t offset, uint64_t *line,
                        error *err) {
    bool is_indexed = text_stream_is_plain_file(s);
    size_t step = is_indexed ? MIN(offset / MIB, index->count - 1) : 0, got = 0;
    if (is_indexed)
        s->offset = step * MIB;
    *line = index->lines[step];
    /* The stream is kept one byte ahead, since a CR counts only if no LF follows. */
    buf text = {0};
    uint8_t *bytes = buf_reserve(&text, MIB + 1);
    bool ok = text_stream_read(s, bytes, 1, &got, err);
    for (; ok && step * MIB < offset; step++) {
        size_t len = MIN(offset - step * MIB, MIB);
        ok = interrupt_check(err) && text_stream_read(s, bytes + 1, len, &got, err);
        bytes[got + 1] = 0;
        *line += ISA_CALL(count_lines)((span){bytes, MIN(len, got + 1)});
        bytes[0] = bytes[got];
        if (ok && is_indexed && len == MIB && step + 1 == index->count)
            *PUSH(index->lines, index->count) = *line;
    }
    buf_free(&text);
    return ok;
}

bool line_index_find(line_index *index, const input *in, pipe_memory *pipe, uint64_t offset,
                     uint64_t *line, error *err) {
    pthread_mutex_lock(&index->lock);
    if (index->input != in) {
        index->input = in;
        index->count = 0;
        *PUSH(index->lines, index->count) = 1;
    }
    text_stream s;
    bool ok = text_stream_open(&s, in, pipe, in->start, in->size, err) &&
              count_up_to(index, &s, offset, line, err);
    text_stream_close(&s);
    pthread_mutex_unlock(&index->lock);
    return ok;
}

void line_index_free(line_index *index) {
    free(index->lines);
    pthread_mutex_destroy(&index->lock);
}
