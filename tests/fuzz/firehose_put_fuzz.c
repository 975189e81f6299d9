/* Any bytes, as the body of a put. Every instruction set must read the same records, and they must
 * be the ones that jansson finds. */
#include <jansson.h>

#include "base/base64.h"
#include "fuzz.h"
#include "server/aws/firehose_body.h"

/* The last character of base64 has spare bits, so only the ones before it must come out again. */
static void require_encodes_as(span record, const json_t *item) {
    const char *text = json_string_value(json_object_get(item, "Data"));
    REQUIRE(text);
    size_t len = strcspn(text, "=");
    buf again = {0};
    base64_add(&again, record);
    REQUIRE(record.len == len * 3 / 4);
    REQUIRE(!len || memcmp(again.ptr, text, len - 1) == 0);
    buf_free(&again);
}

static void require_same(const put_body *body, const json_t *json, bool is_batch) {
    const char *name = json_string_value(json_object_get(json, "DeliveryStreamName"));
    const json_t *records = json_object_get(json, is_batch ? "Records" : "Record");
    REQUIRE(name && strcmp(name, body->stream) == 0);
    REQUIRE(body->record_count == (is_batch ? json_array_size(records) : 1));
    for (size_t i = 0; i < body->record_count; i++)
        require_encodes_as(body->records[i], is_batch ? json_array_get(records, i) : records);
}

static void read_on_each_isa(span text, const json_t *json, bool is_batch) {
    static put_body body;
    bool portable_ok = false;
    for (isa which = ISA_PORTABLE; which < ISA_COUNT; which++) {
        if (!isa_supported(which))
            continue;
        isa_active = which;
        buf copy = {0};
        buf_add_span(&copy, text);
        buf_text(&copy);
        body.error_type = NULL;
        bool ok = ISA_CALL(put_body_read)(buf_span(&copy), is_batch, &body);
        portable_ok = which == ISA_PORTABLE ? ok : portable_ok;
        REQUIRE(ok == portable_ok && (ok || body.error_type));
        /* jansson is the stricter about members that a put ignores. */
        if (ok && json)
            require_same(&body, json, is_batch);
        buf_free(&copy);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *json = json_loadb((const char *)data, size, JSON_REJECT_DUPLICATES, NULL);
    read_on_each_isa((span){data, size}, json, true);
    read_on_each_isa((span){data, size}, json, false);
    json_decref(json);
    return 0;
}
