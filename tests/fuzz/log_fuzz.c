/* Any bytes as a log's frames. Checksums would keep the fuzzer out, so unless the first byte is odd
 * they are put right wherever a frame should start. A reader must stay within what it read, and
 * agree with recovery about where the log ends. */
#include <unistd.h>

#include "base/memory.h"
#include "base/os.h"
#include "fuzz.h"
#include "stream/log_segment.h"

static void correct_checksums(buf *frames) {
    for (size_t at = 0; at + sizeof(frame_header) <= frames->len;) {
        frame_header *f = (frame_header *)(frames->ptr + at);
        f->position = at;
        if (f->size >= sizeof *f && f->size <= frames->len - at)
            f->body_crc = log_checksum(0, f + 1, f->size - sizeof *f);
        frame_finish(f, 0);
        at += MAX(sizeof *f, f->size / FRAME_ALIGNMENT * FRAME_ALIGNMENT);
    }
}

static bool read_all(const char *folder, uint64_t *position) {
    error err;
    log_chunk chunk = {0};
    log_view *v = log_view_open(folder, 0, UINT64_MAX, &err);
    bool ok = v != NULL;
    for (*position = 0; ok && *position < log_view_end(v);) {
        uint64_t from = *position, aligned;
        ok = log_view_read(v, position, UINT64_MAX, 100, &chunk, &err);
        REQUIRE(log_view_align(v, from, &aligned, &err));
        REQUIRE(!ok || (*position > from && aligned == from));
        for (size_t i = 0; ok && i < chunk.record_count; i++)
            REQUIRE((size_t)chunk.records[i].offset + chunk.records[i].len < chunk.bytes.len);
    }
    REQUIRE(ok || err.code == ERR_CORRUPT);
    log_chunk_free(&chunk);
    log_view_close(v);
    return ok;
}

static int skip_sync(int fd) {
    (void)fd;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 1)
        return 0;
    os.fsync = os.fdatasync = skip_sync;
    buf frames = {0};
    buf_add(&frames, data + 1, size - 1);
    if (data[0] % 2 == 0)
        correct_checksums(&frames);

    char folder[] = P_tmpdir "/weir-fuzz-XXXXXX";
    REQUIRE(mkdtemp(folder));
    char *path = segment_path(folder, 0);
    segment s = {0};
    error err;
    REQUIRE(segment_write_header(&s, path, &err) && segment_open(&s, folder, 0, O_RDWR, &err));
    REQUIRE(file_write(&s.file, buf_span(&frames), segment_offset(&s, 0), &err));
    file_close(&s.file);

    uint64_t end;
    bool is_readable = read_all(folder, &end);
    log_syncer *syncer = log_syncer_new(0, MIB);
    stream_log *l = log_open(syncer, folder, 0, &err);
    REQUIRE((l != NULL) == is_readable);
    REQUIRE(!l || log_state_of(l).synced == end);
    log_close(l);
    log_syncer_free(syncer);

    REQUIRE(path_remove(folder, &err));
    free(path);
    buf_free(&frames);
    return 0;
}
