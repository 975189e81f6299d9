#include "server/aws/firehose_body.h"

#include "base/base64.h"
#include "json/scan.h"

/* Each reader takes the start of a value, and gives its end; or NULL, having said why. */

#define REFUSE(out, type, ...)                                                                     \
    ((out)->error_type = (type), fail(&(out)->err, ERR_USAGE, __VA_ARGS__), (const uint8_t *)NULL)
#define MALFORMED(out, ...) REFUSE(out, "SerializationException", __VA_ARGS__)
#define INVALID(out, ...) REFUSE(out, "ValidationException", __VA_ARGS__)

static COLD const uint8_t *not_json(put_body *out) {
    return MALFORMED(out, "the body is not a JSON object");
}

static span unescaped(span text) {
    uint64_t half_pairs = 0;
    return (span){text.ptr, json_unescape(text, (uint8_t *)text.ptr, &half_pairs)};
}

ALWAYS_INLINE const uint8_t *read_text(const uint8_t *p, const char *name, span *text,
                                       put_body *out) {
    bool has_escapes;
    const uint8_t *end = *p == '"' ? scan_string(p, &has_escapes) : NULL;
    if (UNLIKELY(!end))
        return MALFORMED(out, "%s is not a JSON string", name);
    *text = span_between(p + 1, end - 1);
    if (has_escapes)
        *text = unescaped(*text);
    return end;
}

typedef const uint8_t *(*member_reader)(span key, const uint8_t *p, put_body *out);

ALWAYS_INLINE const uint8_t *read_pair(const uint8_t *p, member_reader read, put_body *out) {
    span key;
    bool has_escapes;
    if (!(p = scan_key(p, &key, &has_escapes)))
        return not_json(out);
    return is_null(p) ? p + strlen("null") : read(has_escapes ? unescaped(key) : key, p, out);
}

/* From the end of an object's first member, or NULL. */
ALWAYS_INLINE const uint8_t *read_rest(const uint8_t *p, member_reader read, put_body *out) {
    while (p && *(p = skip_space(p)) == ',')
        p = read_pair(skip_space(p + 1), read, out);
    return !p ? NULL : LIKELY(*p == '}') ? p + 1 : not_json(out);
}

static const uint8_t *read_object(const uint8_t *p, member_reader read, put_body *out) {
    p = skip_space(p + 1);
    return *p == '}' ? p + 1 : read_rest(read_pair(p, read, out), read, out);
}

/* As AWS does, so that a newer client still works. */
static const uint8_t *skip_member(const uint8_t *p, put_body *out) {
    const uint8_t *end = skip_value(p, 1);
    return end ? end : not_json(out);
}

ALWAYS_INLINE const uint8_t *read_record_member(span key, const uint8_t *p, put_body *out) {
    span *record = &out->records[out->record_count], text = {0};
    if (UNLIKELY(!span_equal(key, SPAN("Data"))))
        return skip_member(p, out);
    if (UNLIKELY(record->ptr))
        return MALFORMED(out, "record %zu has Data twice", out->record_count + 1);
    if (UNLIKELY(!(p = read_text(p, "Data", &text, out))))
        return NULL;
    record->ptr = text.ptr;
    if (UNLIKELY(!ISA(base64_decode)(text, (uint8_t *)text.ptr, &record->len)))
        return MALFORMED(out, "the Data of record %zu is not base64", out->record_count + 1);
    if (UNLIKELY(record->len > MAX_PUT_RECORD_BYTES))
        return INVALID(out, "record %zu is larger than %d bytes", out->record_count + 1,
                       MAX_PUT_RECORD_BYTES);
    return p;
}

static const uint8_t *read_record(const uint8_t *p, put_body *out) {
    if (UNLIKELY(*p != '{'))
        return MALFORMED(out, "record %zu is not a JSON object", out->record_count + 1);
    if (UNLIKELY(out->record_count == MAX_PUT_RECORDS))
        return INVALID(out, "Records must be at most %d items long", MAX_PUT_RECORDS);
    out->records[out->record_count].ptr = NULL;
    /* Every SDK starts a record with these eight bytes. */
    const uint8_t *value = load64(p) == load64("{\"Data\":") ? p + 8 + (p[8] == ' ') : p;
    if (LIKELY(*value == '"'))
        p = read_rest(read_record_member(SPAN("Data"), value, out), read_record_member, out);
    else
        p = read_object(p, read_record_member, out);
    if (UNLIKELY(p && !out->records[out->record_count++].ptr))
        return INVALID(out, "record %zu has no Data", out->record_count);
    return p;
}

static const uint8_t *read_records(const uint8_t *p, put_body *out) {
    if (*p != '[')
        return MALFORMED(out, "Records is not a list");
    if (*skip_space(p + 1) == ']')
        return INVALID(out, "Records must be at least 1 item long");
    do {
        if (!(p = read_record(skip_space(p + 1), out)))
            return NULL;
        p = skip_space(p);
    } while (*p == ',');
    return *p == ']' ? p + 1 : not_json(out);
}

static const uint8_t *read_name(const uint8_t *p, put_body *out) {
    span name = {0};
    if (*out->stream)
        return MALFORMED(out, "DeliveryStreamName is given twice");
    if (!(p = read_text(p, "DeliveryStreamName", &name, out)))
        return NULL;
    if (name.len <= MAX_STREAM_NAME_BYTES) {
        memcpy(out->stream, name.ptr, name.len);
        out->stream[name.len] = 0;
        if (strlen(out->stream) == name.len && stream_name_check(out->stream, &out->err))
            return p;
    }
    return INVALID(out, "DeliveryStreamName must be 1 to %d letters, digits, `_`, `.` and `-`",
                   MAX_STREAM_NAME_BYTES);
}

static const uint8_t *read_member(span key, const uint8_t *p, bool is_batch, put_body *out) {
    if (span_equal(key, SPAN("DeliveryStreamName")))
        return read_name(p, out);
    if (!span_equal(key, is_batch ? SPAN("Records") : SPAN("Record")))
        return skip_member(p, out);
    if (out->record_count)
        return MALFORMED(out, "%.*s is given twice", SPAN_ARG(key));
    return is_batch ? read_records(p, out) : read_record(p, out);
}

static const uint8_t *read_batch_member(span key, const uint8_t *p, put_body *out) {
    return read_member(key, p, true, out);
}

static const uint8_t *read_single_member(span key, const uint8_t *p, put_body *out) {
    return read_member(key, p, false, out);
}

static const uint8_t *read_body(span body, bool is_batch, put_body *out) {
    const uint8_t *p = skip_space(body.ptr);
    if (*p != '{')
        return not_json(out);
    if (!(p = read_object(p, is_batch ? read_batch_member : read_single_member, out)))
        return NULL;
    if (skip_space(p) != body.ptr + body.len)
        return not_json(out);
    if (!*out->stream)
        return INVALID(out, "DeliveryStreamName is required");
    if (!out->record_count)
        return INVALID(out, "%s is required", is_batch ? "Records" : "Record");
    size_t bytes = 0;
    for (size_t i = 0; i < out->record_count; i++)
        bytes += out->records[i].len;
    if (bytes > MAX_PUT_BYTES)
        return REFUSE(out, "InvalidArgumentException",
                      "the records are larger than %d bytes in all", MAX_PUT_BYTES);
    return p;
}

bool ISA(put_body_read)(span body, bool is_batch, put_body *out) {
    *out->stream = 0;
    out->record_count = 0;
    return read_body(body, is_batch, out) != NULL;
}
