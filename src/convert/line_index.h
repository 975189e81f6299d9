/* line_index.h: the line at an offset of an input's text, counted only when someone asks. */
#pragma once

#include "base/threads.h"
#include "store/stored.h"

/* Remembers its way through one plain file at a time, so that all the questions about that file
 * cost one more reading of it. Initialise the lock, and zero the rest. */
typedef struct {
    pthread_mutex_t lock;
    const input *input;
    uint64_t *lines; /* before each megabyte */
    size_t count;
} line_index;

/* Lines count from 1. Any thread may ask, except about a pipe that is being read. */
MUST_USE bool line_index_find(line_index *index, const input *in, pipe_memory *pipe,
                              uint64_t offset, uint64_t *line, error *err);
void line_index_free(line_index *index);
