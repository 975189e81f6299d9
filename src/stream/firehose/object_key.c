#include "stream/firehose/object_key.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/random.h"

static void add_uuid(buf *out) {
    uint8_t bytes[16];
    random_fill(bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0F) | 0x40; /* version 4 */
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    for (size_t i = 0; i < sizeof bytes; i++)
        buf_printf(out, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
}

char *object_key_new(const stream_def *stream, const firehose_destination *to,
                     const prefix_values *values, const char *extension) {
    const char *prefix = values->error_type && *to->error_prefix ? to->error_prefix : to->prefix;
    buf key = {0};
    prefix_expand(prefix, values, &key);
    if (!strstr(prefix, "!{")) {
        if (values->error_type)
            buf_printf(&key, "%s/", values->error_type);
        prefix_expand("!{timestamp:yyyy/MM/dd/HH}/", values, &key);
    }
    buf_printf(&key, "%s-%" PRId64 "-", stream->name, stream->version);
    prefix_expand("!{timestamp:yyyy-MM-dd-HH-mm-ss}-", values, &key);
    add_uuid(&key);
    buf_add_text(&key, *to->extension && !values->error_type ? to->extension : extension);
    char *text = text_from_span(buf_span(&key));
    buf_free(&key);
    return text;
}

char *object_bucket_location(const firehose_destination *to) {
    return text_format("s3://%s", to->bucket);
}

char *object_location_start(const firehose_destination *to) {
    const char *expression = strstr(to->prefix, "!{");
    size_t len = expression ? (size_t)(expression - to->prefix) : strlen(to->prefix);
    return text_format("s3://%s/%.*s", to->bucket, (int)len, to->prefix);
}

size_t object_key_room(const stream_def *stream, const firehose_destination *to,
                       const char *extension) {
    buf start = {0};
    prefix_expand(to->prefix, &(prefix_values){0}, &start);
    char *key = object_key_new(stream, to, &(prefix_values){0}, extension);
    size_t room = prefix_key_room(to->prefix, strlen(key) - start.len);
    free(key);
    buf_free(&start);
    return MAX(room, 1);
}
