#include "server/aws/reply.h"

#include "base/random.h"
#include "server/events.h"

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
    json_add_message(&json, message);
    buf_add_byte(&json, '}');
    /* SDKs retry on these two statuses. */
    unsigned status = strcmp(type, "ServiceUnavailableException") == 0 ? 503
                      : strcmp(type, "InternalFailure") == 0           ? 500
                                                                       : 400;
    reply(r, status, buf_span(&json));
    buf_free(&json);
}
