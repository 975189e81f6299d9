#include "json/cursor.h"
#include "json/escape.h"
#include "json/path.h"

static span key_text(const json_cursor *c, buf *scratch) {
    if (!c->has_escapes)
        return c->key;
    uint64_t half_pairs = 0;
    uint8_t *text = buf_reserve(scratch, c->key.len);
    return (span){text, json_unescape(c->key, text, &half_pairs)};
}

static span find_step(const uint8_t *p, path_step step, buf *scratch) {
    span found = {0};
    bool is_exact = false;
    if (*p != (step.key.ptr ? '{' : '['))
        return found;
    for (json_cursor c = cursor_open(p); cursor_next(&c);) {
        span value = span_between(c.value, skip_value(c.value, 0));
        c.value += value.len;
        if (!step.key.ptr && c.index == step.index)
            return value;
        span key = step.key.ptr ? key_text(&c, scratch) : (span){0};
        if (step.key.ptr && (is_exact ? span_equal : span_equal_fold)(key, step.key)) {
            found = value;
            is_exact = span_equal(key, step.key);
        }
    }
    return found;
}

span ISA(path_find)(span record, json_path path, buf *scratch) {
    for (size_t i = 0; record.ptr && i < path.count; i++)
        record = find_step(record.ptr, path.steps[i], scratch);
    return record;
}
