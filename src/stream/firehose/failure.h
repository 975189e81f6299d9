/* failure.h: the ways in which a record can fail in a processor or a function, and their names. */
#pragma once

/* The kinds of the processors' own rejects, whose records are as they arrived. */
#define KIND_DECOMPRESSION "decompression"
#define KIND_ENVELOPE "envelope"

/* These are stored, so new ones go last. */
typedef enum {
    FAILURE_STATUS,
    FAILURE_FUNCTION,
    FAILURE_MISSING_ID,
    FAILURE_REPEATED_ID,
    FAILURE_FORMAT,
    FAILURE_INVOCATION,
    FAILURE_SIZE,
    FAILURE_DECOMPRESSION, /* these two come before the function, which never sees the record */
    FAILURE_ENVELOPE,
    FAILURE_COUNT,
} transform_failure;

/* The `kind` of its rejects. */
const char *failure_kind(transform_failure failure);

/* The `errorCode` of Firehose's error output for a reject's kind; NULL if no function gave it. */
const char *failure_error_code(const char *kind);
