/* rejects.h: the records that a pass sets aside, as JSON Lines in the input's order. */
#pragma once

#include "base/threads.h"
#include "convert/convert.h"

typedef struct {
    const char *file;
    uint64_t task, line;
    const char *reason;
    const char *kind;        /* or NULL */
    const record_part *part; /* or NULL */
    span text;               /* padded */
    const file *text_file;   /* if set, the text is `text.len` bytes of this file instead */
    uint64_t text_offset;
} reject;

/* Shared by the threads. */
typedef struct {
    const char *folder;
    const convert_options *options;
    pthread_mutex_t lock;
    atomic_uint_fast64_t count;
    file spool;
    uint64_t spool_len;
    struct reject_extent *extents;
    size_t extent_count;
    struct {
        uint64_t task;
        char *text;
    } first[FIRST_REJECTS];
} reject_log;

/* One thread's lines, on their way to the log. Zero all but `log`. */
typedef struct {
    reject_log *log;
    uint64_t task, task_count;
    buf lines, slice;
} reject_writer;

void reject_log_init(reject_log *log, const char *folder, const convert_options *options);
void reject_log_free(reject_log *log);

/* Fails past the options' max_rejects. */
MUST_USE bool reject_add(reject_writer *w, const reject *r, error *err);

/* Call at the end of each task. */
MUST_USE bool reject_flush(reject_writer *w, error *err);
void reject_writer_free(reject_writer *w);

/* Moves the count and the first few into `result`. */
void reject_log_report(reject_log *log, convert_result *result);

/* Writes and syncs the file, if there are rejects, and sets the result's `rejects_path`. */
MUST_USE bool reject_log_save(reject_log *log, convert_result *result, error *err);
