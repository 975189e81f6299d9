#include "stream/firehose/object_key.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/random.h"

#define LONGEST_ERROR_TYPE "metadata-extraction-failed"
/* The stream's name, a version of up to 9 digits, the time and the UUID. */
enum { LONGEST_NAME_BYTES = MAX_STREAM_NAME_BYTES + 11 + 20 + 36 };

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

static bool leaves_room(const char *prefix, size_t extension_bytes) {
    bool is_literal = !strstr(prefix, "!{");
    const char *type = strstr(prefix, "!{firehose:error-output-type}");
    char *longest =
        text_format("%s%s", prefix, is_literal ? LONGEST_ERROR_TYPE "/yyyy/MM/dd/HH/" : "");
    size_t rest = LONGEST_NAME_BYTES + (type ? strlen(LONGEST_ERROR_TYPE) : extension_bytes);
    bool fits = prefix_key_room(longest, rest) > 0;
    free(longest);
    return fits;
}

bool object_keys_check(const firehose_destination *to, error *err) {
    size_t extension_bytes = strlen(*to->extension ? to->extension : ".parquet");
    const char *culprit = !leaves_room(to->prefix, extension_bytes) ? "Prefix or FileExtension"
                          : !leaves_room(to->error_prefix, 0)       ? "ErrorOutputPrefix"
                                                                    : NULL;
    return !culprit ||
           fail(err, ERR_USAGE,
                "%s is too long: an object's key can have 1,024 bytes, and 255 between slashes",
                culprit);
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
