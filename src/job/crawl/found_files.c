#include "job/crawl/found_files.h"

#include "base/memory.h"
#include "convert/hive_path.h"
#include "table/key_text.h"
#include "table/listing.h"

bool found_files_list(const char *location, found_files *out, error *err) {
    listed_folder folder = {location};
    bool ok = folders_list(&folder, 1, location, err);
    *out = (found_files){folder.files, strlen(location) + 1};
    return ok;
}

size_t key_time_levels(const char *key) {
    static const struct {
        size_t digits;
        long least, most;
    } parts[] = {{4, 1970, 2999}, {2, 1, 12}, {2, 1, 31}, {2, 0, 23}};
    size_t levels = 0;
    for (; levels < COUNT(parts); key += parts[levels++].digits + 1) {
        long value = strtol(key, NULL, 10);
        if (strspn(key, "0123456789") != parts[levels].digits || key[parts[levels].digits] != '/' ||
            value < parts[levels].least || value > parts[levels].most)
            break;
    }
    return levels;
}

static bool read_value(span folder, const field *key, bool may_be_bare, buf *value) {
    const uint8_t *equals = memchr(folder.ptr, '=', folder.len);
    value->len = 0;
    if (equals) {
        hive_unescape(span_between(folder.ptr, equals), value);
        if (!span_equal_fold(buf_span(value), span_of(key->name)))
            return false;
        value->len = 0;
        hive_unescape(span_between(equals + 1, folder.ptr + folder.len), value);
    } else {
        buf_add_span(value, folder);
    }
    return (equals || may_be_bare) && value->len &&
           (span_equal(buf_span(value), SPAN(NULL_PARTITION)) ||
            key_text_settle(key, SPAN(""), value));
}

json_t *partition_of_key(const char *location, const char *key, const field *keys,
                         bare_folders bare, span *folder) {
    size_t bare_levels = bare == BARE_TIME ? key_time_levels(key) : bare == BARE_ANY ? SIZE_MAX : 0;
    json_t *values = json_array();
    buf value = {0};
    const char *next = key;
    bool fits = true;
    for (size_t i = 0; fits && i < keys->child_count; i++) {
        span name = {(const uint8_t *)next, strcspn(next, "/")};
        /* A name that is not UTF-8 gives no string. */
        fits = next[name.len] && read_value(name, &keys->children[i], i < bare_levels, &value) &&
               json_array_append_new(values, json_stringn((const char *)value.ptr, value.len)) == 0;
        next += name.len + 1;
    }
    buf_free(&value);
    *folder = (span){(const uint8_t *)key, fits ? (size_t)(next - key) : 0};
    json_t *partition =
        fits ? json_pack("{sO s{so}}", "Values", values, "StorageDescriptor", "Location",
                         json_sprintf("%s/%.*s", location, SPAN_ARG(*folder)))
             : NULL;
    json_decref(values);
    return partition;
}
