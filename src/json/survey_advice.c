#include <inttypes.h>

#include "base/memory.h"
#include "json/escape.h"
#include "json/survey.h"

enum { LONG_ARRAY = 10 };

static bool has_member(const survey_node *object, const char *key, json_kind kind) {
    for (size_t i = 0; i < object->member_count; i++)
        if (span_equal(object->members[i]->key, span_of(key)))
            return object->members[i]->counts[kind] > 0;
    return false;
}

/* A step of a path, safe between a shell's single quotes. False if the key needs escapes, which a
 * path cannot have. */
static bool add_step(buf *path, span key) {
    bool is_word = key.len && !ascii_is_digit(key.ptr[0]);
    for (size_t i = 0; i < key.len; i++) {
        uint8_t c = ascii_lower(key.ptr[i]);
        is_word &= (c >= 'a' && c <= 'z') || ascii_is_digit(c) || c == '_';
    }
    buf_add_byte(path, '.');
    if (is_word) {
        buf_add_span(path, key);
        return true;
    }
    buf quoted = {0};
    json_add_string(&quoted, key);
    for (size_t i = 0; i < quoted.len; i++) {
        if (quoted.ptr[i] == '\'')
            buf_add_text(path, "'\\''");
        else
            buf_add_byte(path, quoted.ptr[i]);
    }
    bool is_plain = quoted.len == key.len + 2;
    buf_free(&quoted);
    return is_plain;
}

typedef struct {
    uint64_t objects;
    char *path;
} long_array;

static void find_longest_array(const survey_node *n, buf *path, long_array *longest) {
    if (n->element && n->element->counts[JSON_OBJECT] > longest->objects) {
        free(longest->path);
        *longest = (long_array){n->element->counts[JSON_OBJECT], text_copy(buf_text(path))};
    }
    size_t path_len = path->len;
    for (size_t i = 0; i < n->member_count; i++) {
        if (add_step(path, n->members[i]->key))
            find_longest_array(n->members[i], path, longest);
        path->len = path_len;
    }
}

char *survey_advice(const survey *s) {
    const survey_node *root = s->root;
    if (has_member(root, "event_name", JSON_STRING) &&
        has_member(root, "event_date", JSON_STRING) && has_member(root, "event_params", JSON_ARRAY))
        return text_copy("this looks like a GA4 export: try --preset ga4, or --schema ga4");
    if (has_member(root, "user_dim", JSON_OBJECT) && has_member(root, "event_dim", JSON_ARRAY))
        return text_copy("this looks like a Firebase Analytics export: try --preset firebase, or "
                         "--schema firebase");
    if (root->counts[JSON_OBJECT] != 1)
        return NULL;

    buf path = {0};
    long_array longest = {.objects = LONG_ARRAY - 1};
    find_longest_array(root, &path, &longest);
    char *advice = NULL;
    if (longest.path)
        advice = text_format("the input is one object, so it became a single row; for a row for "
                             "each of the %" PRIu64 " objects in its array, add --unnest '%s'",
                             longest.objects, longest.path);
    free(longest.path);
    buf_free(&path);
    return advice;
}
