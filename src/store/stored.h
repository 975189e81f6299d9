/* stored.h: an input's bytes as they are stored, read by offset. */
#pragma once

#include "base/file.h"
#include "store/download.h"

/* What has come through a pipe, kept so that it can be read again. Zero all but the folder. */
typedef struct {
    const char *folder;
    bool is_forgetful; /* nothing more will be read twice */
    file pipe, spool;
    uint64_t spooled;
    bool has_ended;
} pipe_memory;

void pipe_memory_free(pipe_memory *m);

typedef struct {
    file file;
    pipe_memory *pipe;     /* instead of `file` */
    const uint8_t *memory; /* instead of `file`: borrowed */
    download download;     /* instead of `file` */
    uint64_t size;
} stored;

/* `pipe` is used if the input is one, by one thread at a time. */
MUST_USE bool stored_open(stored *s, const input *in, pipe_memory *pipe, error *err);

/* Reads `len` bytes, or fewer at the end. A pipe is read with no gaps. */
MUST_USE bool stored_read(stored *s, uint8_t *to, size_t len, uint64_t offset, size_t *got,
                          error *err);
void stored_close(stored *s);
