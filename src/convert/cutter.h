/* cutter.h: cuts one input's text, or a range of it, into pieces of whole records. */
#pragma once

#include "convert/source.h"
#include "store/text_stream.h"

/* Where records past the size limit are put. Zero all but the folder. */
typedef struct {
    const char *folder;
    file file;
    uint64_t len;
} oversize_spool;

/* A zeroed cutter is closed. It keeps its buffer from one input to the next. */
typedef struct {
    text_stream stream;
    input *input;
    input_position at; /* of the buffer's first byte */
    buf text;
    size_t given;      /* of the buffer, in the last piece */
    uint64_t reported; /* the stored offset that progress has been counted to */
    bool in_array, is_array_open, has_ended, ends_input;
} cutter;

/* Covers stored bytes from `start` up to `end`, or to the end of a pipe. At the start of an input
 * it checks that this is JSON; reaching its end, it sets the input's `end`. */
MUST_USE bool cutter_open(cutter *c, input_list *inputs, uint32_t index, pipe_memory *pipe,
                          uint64_t start, uint64_t end, error *err);

/* Reads the first piece's worth into `text`, to be looked at. */
MUST_USE bool cutter_peek(cutter *c, error *err);

/* The piece holds until the next call. After the last, it has no text and no oversize record. */
MUST_USE bool cutter_next(cutter *c, oversize_spool *spool, piece *out, uint64_t *oversize_lines,
                          error *err);
void cutter_close(cutter *c);
void cutter_free(cutter *c);
