#include "query/athena/library/json_text.h"

#include "base/memory.h"
#include "query/athena/library/native.h"
#include "json/escape.h"

enum { MAX_JSON_DEPTH = 1000 };

int json_text_peek(span *rest) {
    while (rest->len && *rest->ptr && strchr(" \t\r\n", *rest->ptr))
        take_byte(rest);
    return rest->len ? *rest->ptr : 0;
}

static bool pass_string(span *rest) {
    for (take_byte(rest); rest->len && *rest->ptr >= ' ';) {
        if (*rest->ptr == '\\') {
            uint8_t escape[6] = {0};
            memcpy(escape, rest->ptr, MIN(rest->len, sizeof escape));
            size_t len = escape_length(escape);
            if (!len)
                return false;
            *rest = (span){rest->ptr + len, rest->len - len};
        } else if (take_byte(rest) == '"') {
            return true;
        }
    }
    return false;
}

static bool pass_digits(span *rest) {
    size_t before = rest->len;
    while (rest->len && ascii_is_digit(*rest->ptr))
        take_byte(rest);
    return rest->len < before;
}

static bool pass_number(span *rest) {
    take_prefix(rest, "-");
    if (take_prefix(rest, "0") ? pass_digits(rest) : !pass_digits(rest))
        return false;
    if (take_prefix(rest, ".") && !pass_digits(rest))
        return false;
    if (!take_prefix(rest, "e") && !take_prefix(rest, "E"))
        return true;
    if (!take_prefix(rest, "+"))
        take_prefix(rest, "-");
    return pass_digits(rest);
}

bool json_text_next(span *rest, json_members *members) {
    if (json_text_peek(rest) == members->close) {
        take_byte(rest);
        return false;
    }
    bool ok = !members->count++ || take_prefix(rest, ",");
    if (ok && members->close == '}') {
        ok = json_text_peek(rest) == '"' && json_text_take(rest, &members->key) &&
             json_text_peek(rest) && take_prefix(rest, ":");
    }
    members->is_malformed = !ok;
    return ok;
}

static bool pass_value(span *rest, int depth) {
    int first = json_text_peek(rest);
    if (first == '"')
        return pass_string(rest);
    if (first != '[' && first != '{') {
        bool ok = take_prefix(rest, "true") || take_prefix(rest, "false") ||
                  take_prefix(rest, "null") || pass_number(rest);
        return ok && (!rest->len || strchr(" \t\r\n,]}", *rest->ptr));
    }
    take_byte(rest);
    json_members members = {.close = first + 2};
    while (json_text_next(rest, &members))
        if (depth == MAX_JSON_DEPTH || !pass_value(rest, depth + 1))
            return false;
    return !members.is_malformed;
}

bool json_text_take(span *rest, span *value) {
    json_text_peek(rest);
    const uint8_t *start = rest->ptr;
    bool ok = pass_value(rest, 0);
    *value = span_between(start, rest->ptr);
    return ok;
}

void json_text_unquote(span string, buf *out) {
    size_t start = out->len;
    uint64_t half_pairs = 0;
    /* The copy is padded. */
    buf_add(out, string.ptr + 1, string.len - 2);
    span copy = {out->ptr + start, string.len - 2};
    out->len = start + json_unescape(copy, out->ptr + start, &half_pairs);
}

typedef struct {
    buf key, value;
    size_t place;
} json_member;

static int compare_members(const void *left, const void *right) {
    const json_member *a = left, *b = right;
    int order = memcmp(a->key.ptr, b->key.ptr, MIN(a->key.len, b->key.len));
    return order                      ? order
           : a->key.len != b->key.len ? (a->key.len > b->key.len ? 1 : -1)
                                      : (a->place > b->place ? 1 : -1);
}

static void rewrite_next(span *rest, bool sorts, buf *out);

static void rewrite_object(span *rest, bool sorts, buf *out) {
    json_member *all = NULL;
    size_t count = 0;
    for (json_members members = {.close = '}'}; json_text_next(rest, &members);) {
        json_member *member = PUSH(all, count);
        member->place = count;
        json_text_unquote(members.key, &member->key);
        rewrite_next(rest, sorts, &member->value);
    }
    if (sorts && count)
        qsort(all, count, sizeof *all, compare_members);
    const char *separator = "";
    for (size_t i = 0; i < count; i++) {
        span key = buf_span(&all[i].key);
        if (!sorts || i + 1 == count || !span_equal(key, buf_span(&all[i + 1].key))) {
            buf_add_text(out, separator);
            json_add_string(out, key);
            buf_add_byte(out, ':');
            buf_add_span(out, buf_span(&all[i].value));
            separator = ",";
        }
        buf_free(&all[i].key);
        buf_free(&all[i].value);
    }
    free(all);
}

static void rewrite_scalar(span value, buf *out) {
    buf text = {0};
    if (*value.ptr == '"') {
        json_text_unquote(value, &text);
        json_add_string(out, buf_span(&text));
    } else {
        buf_add_span(&text, value);
        if (*value.ptr <= '9' && strpbrk(buf_text(&text), ".eE"))
            java_real_add(strtod(buf_text(&text), NULL), false, false, out);
        else
            buf_add_span(out, value);
    }
    buf_free(&text);
}

static void rewrite_next(span *rest, bool sorts, buf *out) {
    int first = json_text_peek(rest);
    span value;
    if (first != '[' && first != '{') {
        if (json_text_take(rest, &value))
            rewrite_scalar(value, out);
        return;
    }
    buf_add_byte(out, (uint8_t)take_byte(rest));
    if (first == '{')
        rewrite_object(rest, sorts, out);
    for (json_members members = {.close = ']'}; first == '[' && json_text_next(rest, &members);) {
        buf_add_text(out, members.count > 1 ? "," : "");
        rewrite_next(rest, sorts, out);
    }
    buf_add_byte(out, (uint8_t)(first + 2));
}

void json_text_rewrite(span value, bool sorts, buf *out) {
    rewrite_next(&value, sorts, out);
}
