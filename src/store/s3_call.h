/* s3_call.h: one operation on a real bucket, which runs in the background, with its retries. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

typedef enum { S3_PUT, S3_DELETE, S3_HEAD, S3_GET, S3_LIST } s3_operation;

/* Nothing in it has to outlive s3_start. */
typedef struct {
    s3_operation operation;
    const char *url; /* of the object; for S3_LIST, what the keys start with */

    const char *path;  /* S3_PUT: the file to send, in parts if it is large */
    const char *etag;  /* S3_GET: ERR_INPUT if the object is another by now */
    uint64_t offset;   /* S3_GET */
    size_t len;        /* S3_GET: not 0 */
    const char *token; /* S3_LIST: from the page before, or NULL */
} s3_request;

typedef struct {
    buf body;
    char *etag;    /* S3_HEAD */
    uint64_t size; /* S3_HEAD */
} s3_reply;

typedef struct s3_call s3_call;

/* Never waits. Even a failure to start is left for s3_wait to report. */
s3_call *s3_start(const s3_request *request);

/* The reply, which belongs to the call. Any threads may wait, any number of times. An object or a
 * bucket that is not there is ERR_NOT_FOUND. A signal interrupts only the calls that were started
 * before it, so that the cleaning up after it can still be done. */
MUST_USE const s3_reply *s3_wait(s3_call *call, error *err);

/* Whether it ends, well or not, within about that time. */
bool s3_ends_within(s3_call *call, int seconds);

/* Cancels it if it is still running. */
void s3_release(s3_call *call);
