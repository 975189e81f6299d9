#include "query/library/native.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/trim.h"
#include "json/utf8.h"

enum { MAX_SHOWN_BYTES = 200 };

native_result native_fail(error *err, const char *problem, span value) {
    span shown = {value.ptr, MIN(value.len, (size_t)MAX_SHOWN_BYTES)};
    while (shown.len && shown.len < value.len && (value.ptr[shown.len] & 0xC0) == 0x80)
        shown.len--;
    fail(err, ERR_INPUT, "'%.*s%s' %s", SPAN_ARG(shown), shown.len < value.len ? "..." : "",
         problem);
    return NATIVE_FAILED;
}

void pass_spaces(span *rest) {
    while (rest->len && isspace(*rest->ptr))
        take_byte(rest);
}

span trim_white_space(span text) {
    return span_trim_blanks(text, " \t\n\v\f\r");
}

span take_until(span *rest, const char *ends) {
    const uint8_t *start = rest->ptr;
    while (rest->len && !(*rest->ptr && strchr(ends, *rest->ptr)))
        take_byte(rest);
    return span_between(start, rest->ptr);
}

void add_mended(span bytes, buf *out) {
    for (size_t at = 0; at < bytes.len;) {
        uint8_t first = bytes.ptr[at];
        size_t wanted = first < 0xC2 || first > 0xF4 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
        span letter = {bytes.ptr + at++, 1};
        for (; letter.len < wanted && at < bytes.len && (bytes.ptr[at] & 0xC0) == 0x80; at++)
            letter.len++;
        buf_add_span(out,
                     first < 0x80 || ISA_CALL(utf8_is_valid)(letter) ? letter : SPAN("\uFFFD"));
    }
}

native_result native_error(error *err, const char *format, ...) {
    va_list values;
    va_start(values, format);
    err->code = ERR_INPUT;
    vsnprintf(err->text, sizeof err->text, format, values);
    va_end(values);
    return NATIVE_FAILED;
}

/* An element is its length, or -1 for NULL, and then its bytes. */
size_t element_begin(buf *out) {
    give_integer(-1, out);
    return out->len;
}

void element_end(buf *out, size_t begun, bool is_null) {
    uint64_t len = out->len - begun;
    if (is_null)
        out->len = begun;
    else
        memcpy(out->ptr + begun - sizeof len, &len, sizeof len);
}

span element_take(span *list) {
    int64_t len = integer_of(*list);
    span element = {list->ptr + sizeof len, (size_t)MAX(len, 0)};
    *list = span_between(element.ptr + element.len, list->ptr + list->len);
    return len < 0 ? (span){0} : element;
}
