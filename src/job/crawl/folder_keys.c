#include "job/crawl/folder_keys.h"

#include "base/memory.h"
#include "base/names.h"
#include "convert/partitioning.h"

#define TIME_LEVEL "#"

/* A line for each folder of the key: its key's name, TIME_LEVEL or nothing. */
static void describe_levels(const char *key, buf *out) {
    size_t time_levels = key_time_levels(key);
    out->len = 0;
    for (size_t level = 0, len; key[len = strcspn(key, "/")]; key += len + 1, level++) {
        const char *equals = memchr(key, '=', len);
        size_t start = out->len;
        if (equals)
            hive_unescape((span){(const uint8_t *)key, (size_t)(equals - key)}, out);
        for (size_t i = start; i < out->len; i++)
            out->ptr[i] = out->ptr[i] < ' ' ? '_' : ascii_lower(out->ptr[i]);
        /* A year alone may as well be any other number. */
        buf_add_text(out, level < time_levels && time_levels > 1 ? TIME_LEVEL "\n" : "\n");
    }
}

/* The first in the listing, of those that are equally common. The caller frees it. */
static char *commonest_levels(const found_files *found) {
    name_table kinds = {0};
    size_t *counts = NULL, best = 0;
    buf levels = {0};
    for (size_t i = 0; i < found->inputs.count; i++) {
        describe_levels(found_key(found, i), &levels);
        size_t known = kinds.count, number = names_add(&kinds, span_of(buf_text(&levels)));
        ++*(number < known ? &counts[number] : PUSH(counts, known));
    }
    for (size_t i = 1; i < kinds.count; i++)
        best = counts[i] > counts[best] ? i : best;
    char *text = text_from_span(kinds.count ? kinds.names[best] : SPAN(""));
    names_free(&kinds);
    free(counts);
    buf_free(&levels);
    return text;
}

field folder_keys_find(const found_files *found, bool names_times, bare_folders *bare) {
    field keys = {.kind = TYPE_STRUCT};
    char *levels = commonest_levels(found);
    *bare = BARE_NEVER;
    for (char *name = levels, *end; (end = strchr(name, '\n')); name = end + 1) {
        *end = 0;
        size_t level = keys.child_count;
        bool is_time = strcmp(name, TIME_LEVEL) == 0;
        /* What lies below a time, or repeats a key, is only a subfolder of the partition. */
        if ((!*name && *bare == BARE_TIME) || field_find(&keys, name))
            break;
        if (is_time || !*name)
            *bare = is_time ? BARE_TIME : BARE_ANY;
        char *numbered = text_format("partition_%zu", level);
        field_add(&keys,
                  is_time && names_times ? time_folder_names[level]
                  : is_time || !*name    ? numbered
                                         : name,
                  TYPE_STRING);
        free(numbered);
    }
    free(levels);
    return keys;
}
