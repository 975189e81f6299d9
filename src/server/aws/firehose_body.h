/* firehose_body.h: reads the body of a PutRecord or PutRecordBatch, without building a tree. */
#pragma once

#include "base/isa.h"
#include "catalog/streams.h"

enum { MAX_PUT_RECORDS = 500, MAX_PUT_RECORD_BYTES = 1024000, MAX_PUT_BYTES = 4 << 20 };

typedef struct {
    char stream[MAX_STREAM_NAME_BYTES + 1];
    span records[MAX_PUT_RECORDS]; /* decoded, within the body */
    size_t record_count;
    const char *error_type; /* of a failure, as AWS names it */
    error err;
} put_body;

/* `body` is padded and followed by a NUL. Each record is decoded over its own text. */
ISA_DECLARE(bool, put_body_read, span body, bool is_batch, put_body *out);
