#include "store/s3_call.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/threads.h"
#include "base/units.h"
#include "store/aws_api.h"
#include "store/buckets.h"
#include "store/s3_access.h"
#include "store/s3_xml.h"

enum { MAX_KEY_BYTES = 1024, TICKS_PER_SECOND = 10, SECONDS_TO_CANCEL = 2 };

static const struct {
    const char *method, *name, *verb;
} operations[] = {
    [S3_PUT] = {"PUT", "PutObject", "write"},
    [S3_DELETE] = {"DELETE", "DeleteObject", "remove"},
    [S3_HEAD] = {"HEAD", "HeadObject", "read"},
    [S3_GET] = {"GET", "GetObject", "read"},
    [S3_LIST] = {"GET", "ListObjectsV2", "list"},
};

struct s3_call {
    s3_operation operation;
    char *url;
    size_t len;
    s3_endpoint endpoint;
    s3_client *client;
    unsigned failed_handshakes; /* of the client, at the start */
    bool is_interruptible;
    struct aws_s3_meta_request *request;
    s3_reply reply;
    error failure;

    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool is_finished;
};

static void call_free(s3_call *call) {
    pthread_mutex_destroy(&call->lock);
    pthread_cond_destroy(&call->finished);
    s3_endpoint_free(&call->endpoint);
    buf_free(&call->reply.body);
    free(call->reply.etag);
    free(call->url);
    free(call);
}

/* It may also come while a request fails to start, when the call is still needed. */
static void on_shutdown(void *context) {
    s3_call *call = context;
    if (call->request)
        call_free(call);
}

/* NULL if it is not there. The caller frees it. */
static char *header(const struct aws_http_headers *headers, const char *name) {
    struct aws_byte_cursor value;
    return headers && aws.http_headers_get(headers, cursor_of_text(name), &value) == 0
               ? text_from_span(span_of_cursor(value))
               : NULL;
}

static int on_headers(struct aws_s3_meta_request *request, const struct aws_http_headers *headers,
                      int status, void *context) {
    (void)request;
    s3_call *call = context;
    if (call->operation != S3_HEAD || status != 200)
        return AWS_OP_SUCCESS;
    char *size = header(headers, "Content-Length");
    error ignored;
    if (size && count_parse(size, &call->reply.size, &ignored))
        call->reply.etag = header(headers, "ETag");
    free(size);
    return AWS_OP_SUCCESS;
}

static int on_body(struct aws_s3_meta_request *request, const struct aws_byte_cursor *body,
                   uint64_t offset, void *context) {
    (void)request, (void)offset;
    buf_add(&((s3_call *)context)->reply.body, body->ptr, body->len);
    return AWS_OP_SUCCESS;
}

/* Only the code and the message are shown: the rest of the body repeats keys and tokens. */
static void explain_refusal(s3_call *call, const struct aws_s3_meta_request_result *result) {
    const struct aws_byte_buf *bytes = result->error_response_body;
    span body = bytes ? (span){bytes->buffer, bytes->len} : SPAN("");
    char *code = s3_xml_child(body, "Code"), *message = s3_xml_child(body, "Message");
    char *region = header(result->error_response_headers, "x-amz-bucket-region");
    int status = result->response_status;
    error *err = &call->failure;
    if (region && strcmp(region, call->endpoint.region) != 0 && (status == 301 || status == 400))
        fail(err, ERR_IO,
             "the bucket is in %.40s, not %s: set AWS_REGION, or the store's region in weir.yaml",
             region, call->endpoint.region);
    else if (status == 412)
        fail(err, ERR_INPUT, "it was replaced while weir was reading");
    else if (code)
        fail(err, status == 404 ? ERR_NOT_FOUND : ERR_IO, "%.300s (%.60s)",
             message ? message : "S3 refused", code);
    else
        fail(err, status == 404 ? ERR_NOT_FOUND : ERR_IO, "%s answered with HTTP status %d",
             call->endpoint.host, status);
    free(region);
    free(message);
    free(code);
}

static void explain(s3_call *call, const struct aws_s3_meta_request_result *result) {
    int code = result->error_code;
    error *err = &call->failure;
    if (code && result->response_status >= 300)
        explain_refusal(call, result);
    else if (code >> AWS_ERROR_ENUM_STRIDE_BITS == AWS_C_AUTH_PACKAGE_ID)
        fail(err, ERR_IO, NO_CREDENTIALS);
    else if (code)
        fail(err, ERR_IO, "%s: %s", call->endpoint.host, aws.error_str(code));
    else if (call->operation == S3_GET && call->reply.body.len != call->len)
        fail(err, ERR_IO, "%s sent %zu bytes for a range of %zu", call->endpoint.host,
             call->reply.body.len, call->len);
    else if (call->operation == S3_HEAD && !call->reply.etag)
        fail(err, ERR_IO, "%s gave no size and ETag", call->endpoint.host);
}

static void on_finish(struct aws_s3_meta_request *request,
                      const struct aws_s3_meta_request_result *result, void *context) {
    (void)request;
    s3_call *call = context;
    explain(call, result);
    pthread_mutex_lock(&call->lock);
    call->is_finished = true;
    pthread_cond_broadcast(&call->finished);
    pthread_mutex_unlock(&call->lock);
}

static void add_encoded(buf *out, const char *text, bool is_path) {
    struct aws_byte_cursor plain = cursor_of_text(text);
    struct aws_byte_buf encoded;
    aws.byte_buf_init(&encoded, aws.allocator, 3 * plain.len + 1);
    (is_path ? aws.byte_buf_append_encoding_uri_path
             : aws.byte_buf_append_encoding_uri_param)(&encoded, &plain);
    buf_add(out, encoded.buffer, encoded.len);
    aws.byte_buf_clean_up(&encoded);
}

static void write_target(const s3_request *r, const s3_url *url, bool is_path_style, buf *out) {
    buf_add_byte(out, '/');
    if (is_path_style)
        buf_printf(out, "%.*s%s", SPAN_ARG(url->bucket), r->operation == S3_LIST ? "" : "/");
    if (r->operation == S3_LIST)
        buf_add_text(out, "?list-type=2&encoding-type=url&prefix=");
    add_encoded(out, url->key, r->operation != S3_LIST);
    if (r->token) {
        buf_add_text(out, "&continuation-token=");
        add_encoded(out, r->token, false);
    }
}

static void add_header(struct aws_http_message *message, const char *name, const char *value) {
    aws.http_message_add_header(message, (struct aws_http_header){.name = cursor_of_text(name),
                                                                  .value = cursor_of_text(value)});
}

static bool add_headers(struct aws_http_message *message, const s3_request *r, error *err) {
    char text[64];
    if (r->operation == S3_GET) {
        snprintf(text, sizeof text, "bytes=%" PRIu64 "-%" PRIu64, r->offset,
                 r->offset + r->len - 1);
        add_header(message, "Range", text);
        add_header(message, "If-Match", r->etag);
    } else if (r->operation == S3_PUT) {
        struct stat status;
        if (stat(r->path, &status) != 0)
            return fail_errno(err, "cannot read %s", r->path);
        snprintf(text, sizeof text, "%" PRIu64, (uint64_t)status.st_size);
        add_header(message, "Content-Length", text);
    }
    return true;
}

static bool submit(s3_call *call, const s3_request *r, struct aws_http_message *message,
                   const char *host, error *err) {
    static const struct aws_s3_checksum_config checksum = {.location = AWS_SCL_HEADER,
                                                           .checksum_algorithm = AWS_SCA_CRC32};
    if (!(call->client = s3_client_for(&call->endpoint, err)))
        return false;
    call->failed_handshakes = call->client->failed_handshakes;
    char *origin = text_format("%s://%s", call->endpoint.uses_tls ? "https" : "http", host);
    struct aws_byte_cursor origin_cursor = cursor_of_text(origin);
    struct aws_uri endpoint;
    bool is_put = r->operation == S3_PUT;
    struct aws_s3_meta_request_options options = {
        .type = is_put ? AWS_S3_META_REQUEST_TYPE_PUT_OBJECT : AWS_S3_META_REQUEST_TYPE_DEFAULT,
        .operation_name = cursor_of_text(operations[r->operation].name),
        .message = message,
        .endpoint = &endpoint,
        .send_filepath = cursor_of_text(is_put ? r->path : ""),
        .checksum_config = is_put ? &checksum : NULL,
        .user_data = call,
        .headers_callback = on_headers,
        .body_callback = on_body,
        .finish_callback = on_finish,
        .shutdown_callback = on_shutdown,
    };
    if (aws.uri_init_parse(&endpoint, aws.allocator, &origin_cursor) == 0) {
        call->request = aws.s3_client_make_meta_request(call->client->aws, &options);
        aws.uri_clean_up(&endpoint);
    }
    free(origin);
    return call->request || fail(err, ERR_IO, "%s: %s", host, aws.error_str(aws.last_error()));
}

static bool begin(s3_call *call, const s3_request *r, error *err) {
    s3_url url;
    if (!s3_url_parse(r->url, &url, err) || !s3_endpoint_find(r->url, &call->endpoint, err))
        return false;
    if (strlen(url.key) > MAX_KEY_BYTES)
        return fail(err, r->operation == S3_PUT ? ERR_IO : ERR_NOT_FOUND,
                    "a key has at most %d bytes", MAX_KEY_BYTES);
    const s3_endpoint *e = &call->endpoint;
    char *host = e->is_path_style ? text_copy(e->host)
                                  : text_format("%.*s.%s", SPAN_ARG(url.bucket), e->host);
    buf target = {0};
    write_target(r, &url, e->is_path_style, &target);
    struct aws_http_message *message = allocated(aws.http_message_new_request(aws.allocator));
    aws.http_message_set_request_method(message, cursor_of_text(operations[r->operation].method));
    aws.http_message_set_request_path(message, cursor_of(buf_span(&target)));
    add_header(message, "Host", host);
    bool ok = add_headers(message, r, err) && submit(call, r, message, host, err);
    aws.http_message_release(message);
    buf_free(&target);
    free(host);
    return ok;
}

s3_call *s3_start(const s3_request *request) {
    s3_call *call = NEW(s3_call);
    *call = (s3_call){.operation = request->operation,
                      .url = text_copy(request->url),
                      .len = request->len,
                      .is_interruptible = !interrupt_signal()};
    pthread_mutex_init(&call->lock, NULL);
    pthread_cond_init(&call->finished, NULL);
    error err;
    if (!begin(call, request, &err)) {
        call->failure = err;
        call->is_finished = true;
    }
    return call;
}

/* The signal may come to another thread, so the wait has to end by itself. */
static bool finishes_within_a_tick(s3_call *call) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += 1000000000 / TICKS_PER_SECOND;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&call->lock);
    if (!call->is_finished)
        pthread_cond_clockwait(&call->finished, &call->lock, CLOCK_MONOTONIC, &until);
    bool is_finished = call->is_finished;
    pthread_mutex_unlock(&call->lock);
    return is_finished;
}

bool s3_ends_within(s3_call *call, int seconds) {
    for (int tick = 0; tick < seconds * TICKS_PER_SECOND; tick++)
        if (finishes_within_a_tick(call))
            return true;
    return false;
}

static bool check_trust(const s3_call *call, error *err) {
    return call->client->has_shaken_hands ||
           call->client->failed_handshakes == call->failed_handshakes ||
           fail(err, ERR_IO,
                "the TLS handshake with %s failed: it must speak https, with a certificate from an "
                "authority in %s. AWS_CA_BUNDLE names another file",
                call->endpoint.host, s3_ca_file());
}

const s3_reply *s3_wait(s3_call *call, error *err) {
    while (!finishes_within_a_tick(call)) {
        if (!check_trust(call, err))
            return NULL;
        if (!call->is_interruptible || interrupt_check(err))
            continue;
        /* An upload in parts needs a moment to tell S3 to drop them. */
        aws.s3_meta_request_cancel(call->request);
        if (call->operation == S3_PUT)
            s3_ends_within(call, SECONDS_TO_CANCEL);
        return NULL;
    }
    if (!call->failure.code)
        return &call->reply;
    fail(err, call->failure.code, "cannot %s %.400s: %s", operations[call->operation].verb,
         call->url, call->failure.text);
    return NULL;
}

void s3_release(s3_call *call) {
    struct aws_s3_meta_request *request = call->request;
    if (!request) {
        call_free(call);
        return;
    }
    /* The library frees the call when it has let go of the request. */
    aws.s3_meta_request_cancel(request);
    aws.s3_meta_request_release(request);
}
