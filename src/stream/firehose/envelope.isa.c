#include "stream/firehose/envelope.h"

#include "json/cursor.h"

/* The start of a valid object's member; or NULL. */
static const uint8_t *find_member(const uint8_t *object, span key) {
    if (*object != '{')
        return NULL;
    for (json_cursor c = cursor_open(object); cursor_next(&c); c.value = skip_value(c.value, 0))
        if (span_equal(c.key, key))
            return c.value;
    return NULL;
}

/* As it is written, without the quotes; a NULL `ptr` if it is missing or no string. */
static span find_string(const uint8_t *object, span key) {
    const uint8_t *value = find_member(object, key);
    return value && *value == '"' ? span_between(value + 1, skip_value(value, 0) - 1) : (span){0};
}

bool ISA(envelope_open)(span text, buf *out) {
    const uint8_t *start = skip_space(text.ptr), *end = skip_value(start, 0);
    if (!end || skip_space(end) != text.ptr + text.len)
        return false;
    if (span_equal(find_string(start, SPAN("messageType")), SPAN("CONTROL_MESSAGE")))
        return true;
    const uint8_t *events = find_member(start, SPAN("logEvents"));
    if (!events || *events != '[')
        return false;
    for (json_cursor c = cursor_open(events); cursor_next(&c); c.value = skip_value(c.value, 0)) {
        span message = find_string(c.value, SPAN("message"));
        if (!message.ptr)
            return false;
        uint64_t half_pairs = 0;
        size_t len = json_unescape(message, buf_reserve(out, message.len), &half_pairs);
        out->len += len;
        buf_add_byte(out, '\n');
    }
    return true;
}
