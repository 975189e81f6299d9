/* function.h: what a transform calls: a Lambda function, a URL or a command. The last two come only
 * from weir.yaml, and are kept only in memory. Any thread may call these. */
#pragma once

#include <stdatomic.h>

#include "stream/firehose/lambda.h"
#include "stream/transform/contract.h"

enum { DEFAULT_RETRIES = 3, MAX_CALL_SECONDS = 900 };
enum { DEFAULT_CALL_SECONDS = 60, LAMBDA_CALL_SECONDS = 300 };
#define DEFAULT_BATCH_BYTES MIB
#define MAX_BATCH_BYTES (3 * MIB)

typedef struct {
    /* A stream's name, or the ARN of the Lambda function that this stands in for. */
    const char *name;
    const char *lambda, *url;
    const char **command, **variables; /* both end with NULL; a variable is NAME=VALUE */
    const char *folder;                /* where a command runs */
    const char *obstacle;              /* why this process cannot call it; or NULL */
    uint64_t retries, timeout_seconds, batch_bytes;
} transform_function;

/* Copies them, as this process's, in place of any earlier ones. */
void functions_configure(const transform_function *functions, size_t count);

/* Copies one into `memory`; false if there is none. With `takes_retired`, it may be one that an
 * earlier configuration had and the present one lacks. */
bool function_find(const char *name, bool takes_retired, arena *memory, transform_function *out);

typedef struct {
    const transform_function *function;
    span event;
    const atomic_bool *is_cancelled; /* or NULL; it ends the call as a signal does */
    buf reply;                       /* the caller frees it */
    transform_failure failure;
} function_call;

/* One attempt. A failure other than ERR_INTERRUPTED sets `failure`. No error shows a URL. */
MUST_USE bool function_invoke(function_call *call, error *err);

/* For the ways to call: adds to the reply, or fails once that is too large. */
MUST_USE bool function_take_reply(void *call, span bytes, error *err);
