#include "server/aws/reply.h"

#include "base/random.h"
#include "json/escape.h"
#include "json/utf8.h"

static void reply(http_request *r, unsigned status, span json) {
    http_add_header(r, "x-amzn-RequestId", random_id().text);
    http_reply(r, status, "application/x-amz-json-1.1", json);
}

void aws_reply(http_request *r, span json) {
    reply(r, 200, json);
}

void aws_reply_error(http_request *r, const char *message_key, const char *type,
                     const char *message) {
    buf json = {0};
    buf_printf(&json, "{\"__type\":\"%s\",\"%s\":", type, message_key);
    json_add_string(&json, span_of(message));
    buf_add_byte(&json, '}');
    /* A message may quote a header's bytes, or have been cut within a character. */
    if (!ISA_CALL(utf8_is_valid)(buf_span(&json)))
        for (size_t i = 0; i < json.len; i++)
            json.ptr[i] = json.ptr[i] < 0x80 ? json.ptr[i] : '?';
    /* SDKs retry on these two statuses. */
    unsigned status = strcmp(type, "ServiceUnavailableException") == 0 ? 503
                      : strcmp(type, "InternalFailure") == 0           ? 500
                                                                       : 400;
    reply(r, status, buf_span(&json));
    buf_free(&json);
}
