/* processors.h: what a Firehose stream does to its records before they are partitioned and written:
 * decompression, extraction of log messages, and de-aggregation. What comes from a transform has
 * been through them already. */
#pragma once

#include <stdatomic.h>

#include "format/codec.h"
#include "stream/firehose/config.h"
#include "stream/firehose/failure.h"
#include "stream/log_source.h"
#include "json/records.h"

typedef struct {
    const firehose_config *config;
    bool is_replay;
    const record_fault *fault;      /* given to every record that passes them; or NULL */
    const record_fault *dropped_as; /* if set, those that hold nothing are handed on with this */
    atomic_uint_fast64_t dropped;   /* records that turned out to hold nothing */
} processors;

/* False if there is nothing to do. `p` must outlive the filter. */
bool processors_as_filter(processors *p, chunk_filter *out);

/* For a stream that decompresses: appends a record that the processors turn into `processed`. */
void processors_undo(const firehose_config *config, span processed, compressor *gzip, buf *out);
