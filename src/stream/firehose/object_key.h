/* object_key.h: the keys that Firehose gives its objects. */
#pragma once

#include "catalog/streams.h"
#include "convert/prefix.h"
#include "stream/firehose/config.h"

/* Makes a new key each time. With an error type in `values` it is that of error output. `extension`
 * is the format's own. The caller frees it. */
char *object_key_new(const stream_def *stream, const firehose_destination *to,
                     const prefix_values *values, const char *extension);

/* Refuses, as ERR_USAGE, checked prefixes under which no object could be stored. */
MUST_USE bool object_keys_check(const firehose_destination *to, error *err);

/* As store_open takes it. The caller frees it. */
char *object_bucket_location(const firehose_destination *to);

/* The bucket's location, followed by as much of the prefix as is the same for every object. The
 * caller frees it. */
char *object_location_start(const firehose_destination *to);

/* How long each partition key's value may be, once escaped, for a disk and S3 to take every key. */
size_t object_key_room(const stream_def *stream, const firehose_destination *to,
                       const char *extension);
