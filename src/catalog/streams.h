/* streams.h: the definitions of streams, how far each has been sealed, and their ledgers. */
#pragma once

#include "catalog/tables.h"

enum { MAX_STREAM_NAME_BYTES = 64 };

typedef enum {
    STREAM_NATIVE,   /* feeds one table, by weir's rules */
    STREAM_FIREHOSE, /* writes objects to a bucket, by Firehose's rules */
} stream_kind;

/* Over what has been sealed, records + replayed = landed + rejected + dropped. */
typedef struct {
    uint64_t sealed_bytes; /* the position in the log up to which all is committed */
    uint64_t records, replayed, landed, rejected, dropped;
    uint64_t dropped_keys; /* that Firehose's rules left out of rows that landed */
    uint64_t out_of_range; /* rows that landed where the table's projection does not look */
} stream_ledger;

/* It owns what it points to. A zeroed one is safe to free. */
typedef struct {
    int64_t id; /* 0 until it is in the catalog; never used again, since it names the log */
    char name[MAX_STREAM_NAME_BYTES + 1];
    stream_kind kind;
    bool is_declared; /* by weir.yaml, so no API may change it */
    table_name table; /* of a native stream */
    char *firehose;   /* of a Firehose stream: its description as JSON, with defaults and tags */
    uint64_t buffer_bytes, buffer_seconds;
    int64_t version; /* from 1; it counts changes to the definition */
    int64_t created; /* microseconds */
    stream_ledger ledger;
} stream_def;

void stream_def_free(stream_def *s);

/* Letters, digits, `_`, `.` and `-`. Errors are ERR_USAGE. */
MUST_USE bool stream_name_check(const char *name, error *err);

/* ERR_NOT_FOUND if there is none. */
MUST_USE bool catalog_get_stream(catalog *c, const char *name, stream_def *out, error *err);

/* Sorted by name. The caller frees each, and the array. */
MUST_USE bool catalog_list_streams(catalog *c, stream_def **streams, size_t *count, error *err);
