#include "stream/transform/contract.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/base64.h"
#include "base/members.h"
#include "base/memory.h"
#include "base/names.h"
#include "base/random.h"
#include "json/escape.h"
#include "json/utf8.h"

#define ACCOUNT "000000000000"

enum { BYTES_AROUND_RECORD = 160, MAX_KEYS_BYTES = 16 * KIB };

void add_as_text(buf *out, span bytes) {
    size_t start = out->len;
    buf_add_span(out, bytes);
    bool is_text = ISA_CALL(utf8_is_valid)((span){out->ptr + start, bytes.len});
    for (size_t i = start; !is_text && i < out->len; i++)
        out->ptr[i] = out->ptr[i] < 0x80 ? out->ptr[i] : '?';
}

size_t event_bytes_of(const transform_record *r) {
    return BYTES_AROUND_RECORD + r->metadata.len + (r->original.len + 2) / 3 * 4;
}

void transform_batch_add(transform_batch *b, const transform_record *r) {
    transform_record *copy = PUSH(b->records, b->count);
    *copy = *r;
    copy->original = arena_copy(&b->memory, r->original);
    copy->metadata = arena_copy(&b->memory, r->metadata);
    copy->data = arena_copy(&b->memory, r->data);
    copy->keys = arena_copy(&b->memory, r->keys);
    copy->reason = r->reason ? arena_text(&b->memory, span_of(r->reason)) : NULL;
    b->event_bytes += event_bytes_of(r) + r->data.len;
}

void transform_batch_clear(transform_batch *b) {
    b->count = b->event_bytes = 0;
    arena_reset(&b->memory);
}

void transform_batch_free(transform_batch *b) {
    free(b->records);
    arena_free(&b->memory);
    *b = (transform_batch){0};
}

typedef struct {
    char text[56];
} record_id;

static record_id id_of(const transform_record *r) {
    record_id id;
    snprintf(id.text, sizeof id.text, "%020" PRIu64 "%010" PRIu32 "%010" PRIu32, r->position,
             r->index, r->part);
    return id;
}

static void add_invocation_id(buf *out) {
    id_text high = random_id(), low = random_id();
    buf_printf(out, "%.8s-%.4s-4%.3s-8%.3s-%.12s", high.text, high.text + 8, high.text + 12,
               low.text, low.text + 4);
}

/* Names of streams and regions need no escapes. */
void event_write(const event_origin *origin, const transform_record *records, size_t count,
                 buf *out) {
    buf_add_text(out, "{\"invocationId\":\"");
    add_invocation_id(out);
    buf_printf(out,
               "\",\"deliveryStreamArn\":\"arn:aws:firehose:%s:" ACCOUNT ":deliverystream/%s\",",
               origin->region, origin->stream);
    if (origin->kinesis_stream)
        buf_printf(out, "\"sourceKinesisStreamArn\":\"arn:aws:kinesis:%s:" ACCOUNT ":stream/%s\",",
                   origin->region, origin->kinesis_stream);
    buf_printf(out, "\"region\":\"%s\",\"records\":[", origin->region);
    const char *comma = "";
    for (const transform_record *r = records; r < records + count; r++) {
        if (r->verdict)
            continue;
        buf_printf(out,
                   "%s{\"recordId\":\"%s\",\"approximateArrivalTimestamp\":%" PRId64 ",\"data\":\"",
                   comma, id_of(r).text, r->arrival / 1000);
        base64_add(out, r->original);
        buf_add_byte(out, '"');
        if (r->metadata.len)
            buf_printf(out, ",\"kinesisRecordMetadata\":%.*s", SPAN_ARG(r->metadata));
        buf_add_byte(out, '}');
        comma = ",";
    }
    buf_add_text(out, "]}\n");
}

static void give_failure(transform_record *r, transform_failure failure, const char *reason) {
    r->verdict = VERDICT_FAILED;
    r->failure = failure;
    r->reason = reason;
}

void records_fail(transform_record *records, size_t count, transform_failure failure,
                  const char *reason, arena *memory) {
    reason = arena_text(memory, span_of(reason));
    for (size_t i = 0; i < count; i++)
        if (!records[i].verdict)
            give_failure(&records[i], failure, reason);
}

static span span_of_string(const json_t *string) {
    return (span){(const uint8_t *)json_string_value(string), json_string_length(string)};
}

/* Numbers and booleans become text, and a key that is null is left out. */
static bool read_keys(const json_t *answer, transform_record *r, arena *memory) {
    const json_t *metadata = member_unless_null(answer, "metadata");
    const json_t *keys = member_unless_null(metadata, "partitionKeys"), *value;
    bool ok = (!metadata || json_is_object(metadata)) && (!keys || json_is_object(keys));
    buf text = {0};
    const char *name;
    json_object_foreach((json_t *)keys, name, value) {
        ok &= !json_is_object(value) && !json_is_array(value);
        if (!ok || json_is_null(value))
            continue;
        buf_add_byte(&text, text.len ? ',' : '{');
        json_add_string(&text, span_of(name));
        buf_add_byte(&text, ':');
        char *scalar =
            json_is_string(value)
                ? NULL
                : allocated(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
        json_add_string(&text, scalar ? span_of(scalar) : span_of_string(value));
        free(scalar);
    }
    if (text.len)
        buf_add_byte(&text, '}');
    ok &= text.len <= MAX_KEYS_BYTES;
    if (ok)
        r->keys = arena_copy(memory, buf_span(&text));
    buf_free(&text);
    return ok;
}

/* Some languages' encoders, such as Ruby's, break base64 into lines. */
static size_t join_lines(uint8_t *text, size_t len) {
    if (!memchr(text, '\n', len))
        return len;
    size_t kept = 0;
    for (size_t i = 0; i < len; i++)
        if (text[i] != '\n' && text[i] != '\r')
            text[kept++] = text[i];
    return kept;
}

static bool read_data(const json_t *answer, transform_record *r, arena *memory) {
    span text = span_of_string(json_object_get(answer, "data"));
    if (!text.ptr)
        return false;
    span padded = arena_copy(memory, text);
    padded.len = join_lines((uint8_t *)padded.ptr, padded.len);
    r->data.ptr = padded.ptr;
    return base64_decode(padded, (uint8_t *)padded.ptr, &r->data.len);
}

static void read_answer(const json_t *answer, transform_record *r, arena *memory) {
    span result = span_of_string(json_object_get(answer, "result"));
    if (r->verdict)
        give_failure(r, FAILURE_REPEATED_ID, "the transform returned its recordId more than once");
    else if (span_equal(result, SPAN("Dropped")))
        r->verdict = VERDICT_DROPPED;
    else if (span_equal(result, SPAN("ProcessingFailed")))
        give_failure(r, FAILURE_STATUS, "the transform returned ProcessingFailed");
    else if (!span_equal(result, SPAN("Ok")))
        give_failure(r, FAILURE_FORMAT,
                     "the transform's result is not Ok, Dropped or ProcessingFailed");
    else if (!read_data(answer, r, memory))
        give_failure(r, FAILURE_FORMAT, "the transform's data is not a string of base64");
    else if (!read_keys(answer, r, memory))
        give_failure(r, FAILURE_FORMAT,
                     "the transform's metadata.partitionKeys is not a map of strings under 16 KiB");
    else
        r->verdict = VERDICT_OK;
}

/* An id that was not sent shows that the function has mixed records up, so none is trusted. */
static void read_answers(const json_t *answers, transform_record *records, size_t count,
                         arena *memory) {
    name_table ids = {0};
    size_t *sent = NEW_ARRAY(size_t, count),
           *answered = NEW_ARRAY(size_t, json_array_size(answers));
    for (size_t i = 0; i < count; i++)
        if (!records[i].verdict)
            sent[names_add(&ids, span_of(id_of(&records[i]).text))] = i;
    bool are_known = true;
    for (size_t i = 0; are_known && i < json_array_size(answers); i++) {
        span id = span_of_string(json_object_get(json_array_get(answers, i), "recordId"));
        answered[i] = id.ptr ? names_find(&ids, id) : NAME_MISSING;
        are_known = answered[i] != NAME_MISSING;
    }
    for (size_t i = 0; are_known && i < json_array_size(answers); i++)
        read_answer(json_array_get(answers, i), &records[sent[answered[i]]], memory);
    records_fail(records, count, FAILURE_MISSING_ID,
                 are_known ? "the transform did not return its recordId"
                           : "the transform returned a record without a recordId that it was given",
                 memory);
    free(answered);
    free(sent);
    names_free(&ids);
}

void reply_read(span reply, transform_record *records, size_t count, arena *memory) {
    json_t *parsed =
        reply.len ? json_loadb((const char *)reply.ptr, reply.len, JSON_ALLOW_NUL, NULL) : NULL;
    const json_t *answers = json_object_get(parsed, "records");
    if (json_is_array(answers))
        read_answers(answers, records, count, memory);
    else
        records_fail(records, count, FAILURE_FORMAT,
                     parsed      ? "the transform's reply has no list of records"
                     : reply.len ? "the transform's reply is not one JSON object"
                                 : "the transform's reply is empty",
                     memory);
    json_decref(parsed);
}
