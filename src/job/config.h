/* config.h: weir.yaml. Reading it checks all that can be checked without a lake, and changes
 * nothing. docs/config.md describes the file. */
#pragma once

#include "base/arena.h"
#include "base/names.h"
#include "job/config_dedup.h"
#include "job/config_filter.h"
#include "job/config_listener.h"
#include "job/conversion_options.h"
#include "store/buckets.h"
#include "stream/hub.h"
#include "stream/transform/function.h"
#include "table/lake.h"

#define DEFAULT_CONFIG_PATH "weir.yaml"

enum { MAX_KEY_ID_BYTES = 128, MAX_KEY_SECRET_BYTES = 256 };
enum { DEFAULT_BUFFER_BYTES = 128 * 1000 * 1000, DEFAULT_BUFFER_SECONDS = 300 };

typedef enum { ROLE_INGEST, ROLE_READ, ROLE_ADMIN } key_role;

/* No two have the same id or secret. Both are printable ASCII without spaces. */
typedef struct {
    const char *name, *id, *secret;
    key_role role;
} config_key;

typedef struct {
    table_name name;
    const char *location; /* or NULL */
    bool is_published;    /* to Glue */
    conversion_settings settings;
    const char *obstacle; /* the error, if a variable is not set and so the rest is incomplete */
    int line;
} config_table;

typedef struct {
    const char *name;
    bool has_table; /* otherwise it gets one of its own: see stream_create_with_table */
    table_name table;
    uint64_t buffer_bytes, buffer_seconds; /* with the defaults filled in */
    const char *source;                    /* a Kinesis stream; or NULL */
    config_filter filter;
    config_dedup dedup;
    bool has_transform;
    int line;
} config_stream;

typedef struct config_kinesis config_kinesis; /* see config_kinesis.h */
typedef struct config_job config_job;         /* see timetable/job.h */

#define MIN_QUERY_MEMORY ((uint64_t)128 * 1000 * 1000)

/* For SQL that comes over the network. The sizes and the time are each statement's. */
typedef struct {
    uint64_t seconds, memory, spill, result_size, concurrency, queue;
    const char *engine;                     /* Trino, for Athena's dialect */
    uint64_t history_seconds, history_size; /* of all Athena's executions and their results */
} query_limits;

/* It owns what it points to, and may move. A zeroed one declares nothing, and is safe to free. */
typedef struct {
    const char *path; /* NULL if there is no file */
    span source;      /* the file as it was read */

    /* NULL or 0 where the file is silent. A flag wins over them. Paths are ready to open. */
    const char *listen, *tls_cert, *tls_key, *local_buckets;
    uint64_t threads, memory, job_concurrency;
    query_limits queries;
    config_listener listeners[PROTOCOL_COUNT];

    store_setting *stores;
    config_key *keys;
    config_table *tables;
    config_stream *streams;
    config_kinesis *kinesis;
    config_job *jobs;
    size_t store_count, key_count, table_count, stream_count, kinesis_count, job_count;
    transform_function *functions;
    size_t function_count;
    name_table variables;
    arena text;
} config;

typedef enum {
    CONFIG_WHOLE,
    /* For commands that serve nothing: they open no table's schema, and of the entries of `jobs`
     * get only the names. What only a server uses may be incomplete, as its variables need not be
     * set. Nor need those of tables and functions, which then have an `obstacle`. */
    CONFIG_WITHOUT_KEYS,
    CONFIG_WITH_JOBS, /* the same, with the whole of each job and table */
} config_part;

/* Reads `path`, or for NULL ./weir.yaml if there is one. A fault in the file is ERR_INPUT, as
 * "FILE line N: reason", and never shows a secret. On failure `out` is zeroed. */
MUST_USE bool config_load(const char *path, config_part part, config *out, error *err);

/* The same from the `path` and `source` of an earlier reading, whatever the file now holds. */
MUST_USE bool config_read_again(const config *earlier, config_part part, config *out, error *err);
void config_free(config *c);

/* NULL if the file does not declare it. */
const config_table *config_find_table(const config *c, const table_name *name);

/* Fills in a load's location and flags from the table's declaration, if there is one, and borrows
 * from it. A flag that would give the table another shape is ERR_USAGE. */
MUST_USE bool config_complete_load(const config *c, const table_name *name, const char **location,
                                   conversion_settings *flags, error *err);

/* Makes the file's stores, its functions, and what it says to publish, this process's, in place of
 * any earlier ones. */
void config_use_stores(const config *c);

/* Whether config_apply would find a contradiction. Changes nothing. */
MUST_USE bool config_check(lake *l, const config *c, error *err);

/* Creates and updates what the file declares. What it no longer declares stays, and APIs may change
 * it again. A contradiction fails before anything has changed; after any other failure, applying
 * again does the rest. */
MUST_USE bool config_apply(lake *l, hub *h, const config *c, error *err);

/* Creates a native stream, which is not declared and has the default buffer. It feeds the table of
 * its own name in the default database, in lower case and with `_` for `.`. If that is new, it has
 * an evolving schema and is partitioned by `arrival_date`. ERR_EXISTS if the stream exists, and
 * ERR_USAGE for a bad name. */
MUST_USE bool stream_create_with_table(lake *l, hub *h, const char *name, error *err);
