/* contract.h: the event that Firehose gives a Lambda function, and the reply that it takes. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "stream/firehose/failure.h"

/* Of an event, and of a reply. */
#define MAX_PAYLOAD_BYTES (6 * MIB)
/* The largest record that fits in an event, as base64 and with all that is said about it. */
#define MAX_TRANSFORMED_RECORD_BYTES ((MAX_PAYLOAD_BYTES - 8 * KIB) / 4 * 3)

typedef enum { VERDICT_NONE, VERDICT_OK, VERDICT_DROPPED, VERDICT_FAILED } transform_verdict;

typedef struct {
    span original;
    int64_t arrival;   /* microseconds */
    uint64_t position; /* these three make its id, which is the same in every attempt */
    uint32_t index, part;
    uint32_t sub_index; /* in its KPL bundle */
    span metadata;      /* its kinesisRecordMetadata, as JSON; or empty */
    bool gives_text;    /* its data is to be read as a native stream reads a request */

    transform_verdict verdict;
    span data; /* if it is Ok */
    span keys; /* if it is Ok: a JSON object of strings, or empty */
    transform_failure failure;
    uint32_t attempts;
    const char *reason;
} transform_record;

/* A zeroed one is empty. */
typedef struct {
    transform_record *records;
    size_t count;
    size_t event_bytes; /* at most what its records take in an event */
    arena memory;
} transform_batch;

size_t event_bytes_of(const transform_record *r);

/* Copies the record, and what it points to. */
void transform_batch_add(transform_batch *b, const transform_record *r);
void transform_batch_clear(transform_batch *b);
void transform_batch_free(transform_batch *b);

typedef struct {
    const char *stream, *region;
    const char *kinesis_stream; /* its source; or NULL */
} event_origin;

/* These three are about the records that have no verdict yet. */

void event_write(const event_origin *origin, const transform_record *records, size_t count,
                 buf *out);

/* Gives each a verdict, whatever the reply holds. */
void reply_read(span reply, transform_record *records, size_t count, arena *memory);

void records_fail(transform_record *records, size_t count, transform_failure failure,
                  const char *reason, arena *memory);

/* Appends bytes as UTF-8: unless they are that already, all but ASCII becomes `?`. */
void add_as_text(buf *out, span bytes);
