#include "store/s3_call.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <sys/stat.h>

#include "base/crc32c.h"
#include "base/memory.h"
#include "store/buckets.h"
#include "store/s3_access.h"
#include "store/s3_headers.h"
#include "store/s3_upload.h"
#include "store/s3_xml.h"

/* A plain request's reply is copied each time that it outgrows its buffer. The library's own kind
 * of GET takes a whole part's from a pool. */
#define POOLED_RANGE_BYTES MIB

static const struct {
    const char *method, *name;
} operations[] = {
    [BUCKET_PUT] = {"PUT", "PutObject"},      [BUCKET_DELETE] = {"DELETE", "DeleteObject"},
    [BUCKET_HEAD] = {"HEAD", "HeadObject"},   [BUCKET_GET] = {"GET", "GetObject"},
    [BUCKET_LIST] = {"GET", "ListObjectsV2"},
};

typedef struct {
    bucket_call base;
    size_t len;
    s3_endpoint endpoint;
    s3_client *client;
    unsigned failed_handshakes; /* of the client, at the start */
    struct aws_s3_meta_request *request;
    bool describes;  /* the reply's headers are about a whole object, or a part's size */
    bool lends_body; /* so its release waits for `let_go` */
    sem_t let_go;
} s3_call;

static void call_free(s3_call *call) {
    s3_endpoint_free(&call->endpoint);
    if (call->lends_body)
        sem_destroy(&call->let_go);
    bucket_call_free(&call->base);
}

/* It may also come while a request fails to start, when the call is still needed. */
static void on_shutdown(void *context) {
    s3_call *call = context;
    if (call->lends_body)
        sem_post(&call->let_go);
    else if (call->request)
        call_free(call);
}

static int on_headers(struct aws_s3_meta_request *request, const struct aws_http_headers *headers,
                      int status, void *context) {
    (void)request;
    s3_call *call = context;
    bucket_object *object = &call->base.reply.object;
    if (status >= 300 || object->version)
        return AWS_OP_SUCCESS;
    if (call->describes)
        s3_headers_describe(headers, object);
    else if (call->base.operation == BUCKET_PUT)
        object->version = s3_header(headers, "ETag");
    return AWS_OP_SUCCESS;
}

static int on_body(struct aws_s3_meta_request *request, const struct aws_byte_cursor *body,
                   uint64_t offset, void *context) {
    (void)request, (void)offset;
    buf_add(&((s3_call *)context)->base.reply.body, body->ptr, body->len);
    return AWS_OP_SUCCESS;
}

/* Only the code and the message are shown: the rest of the body repeats keys and tokens. */
static void explain_refusal(s3_call *call, const struct aws_s3_meta_request_result *result) {
    const struct aws_byte_buf *bytes = result->error_response_body;
    span body = bytes ? (span){bytes->buffer, bytes->len} : SPAN("");
    char *code = s3_xml_child(body, "Code"), *message = s3_xml_child(body, "Message");
    char *region = s3_header(result->error_response_headers, "x-amz-bucket-region");
    int status = result->response_status;
    error *err = &call->base.failure;
    if (region && strcmp(region, call->endpoint.region) != 0 && (status == 301 || status == 400))
        fail(err, ERR_IO,
             "the bucket is in %.40s, not %s: set AWS_REGION, or the store's region in weir.yaml",
             region, call->endpoint.region);
    else if (status == 412 || (code && strcmp(code, "ConditionalRequestConflict") == 0))
        bucket_fail_precondition(&call->base, err);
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
    error *err = &call->base.failure;
    /* A write can still fail once its status has gone out as 200. */
    if (code == AWS_ERROR_S3_NON_RECOVERABLE_ASYNC_ERROR ||
        (code && result->response_status >= 300))
        explain_refusal(call, result);
    else if (code >> AWS_ERROR_ENUM_STRIDE_BITS == AWS_C_AUTH_PACKAGE_ID)
        fail(err, ERR_IO, NO_CREDENTIALS);
    else if (code)
        fail(err, ERR_IO, "%s: %s", call->endpoint.host, aws.error_str(code));
    else if (call->len && call->base.reply.body.len != call->len)
        fail(err, ERR_IO, "%s sent %zu bytes for a range of %zu", call->endpoint.host,
             call->base.reply.body.len, call->len);
    else if (call->describes && !call->base.reply.object.version)
        fail(err, ERR_IO, "%s gave no size and ETag", call->endpoint.host);
    else if (call->base.operation == BUCKET_LIST &&
             s3_page_parse(buf_span(&call->base.reply.body), &call->base.reply.page, err))
        buf_free(&call->base.reply.body);
}

static void on_finish(struct aws_s3_meta_request *request,
                      const struct aws_s3_meta_request_result *result, void *context) {
    (void)request;
    s3_call *call = context;
    explain(call, result);
    bucket_call_finish(&call->base);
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

static void add_parameter(buf *target, const char *name, const char *value) {
    if (!value)
        return;
    buf_printf(target, "%c%s=", memchr(target->ptr, '?', target->len) ? '&' : '?', name);
    add_encoded(target, value, false);
}

static void write_target(const s3_step *step, const bucket_url *url, bool is_path_style, buf *out) {
    const bucket_request *r = &step->request;
    bool is_listing = r->operation == BUCKET_LIST || step->lists_uploads;
    buf_add_byte(out, '/');
    if (is_path_style)
        buf_printf(out, "%.*s%s", SPAN_ARG(url->bucket), is_listing ? "" : "/");
    if (r->operation == BUCKET_LIST)
        buf_add_text(out, "?list-type=2&encoding-type=url");
    if (is_listing)
        add_parameter(out, "prefix", url->key);
    else
        add_encoded(out, url->key, true);
    add_parameter(out, "continuation-token", r->token);
    add_parameter(out, "start-after", r->token ? NULL : r->after);
    add_parameter(out, "uploads", step->lists_uploads || step->opens_upload ? "" : NULL);
    add_parameter(out, "uploadId", step->upload_id);
    char *part = r->part ? text_format("%u", r->part) : NULL;
    add_parameter(out, "partNumber", part);
    free(part);
}

static char *host_of(const bucket_url *url, const s3_endpoint *e) {
    return e->is_path_style ? text_copy(e->host)
                            : text_format("%.*s.%s", SPAN_ARG(url->bucket), e->host);
}

char *s3_object_address(const char *url, const s3_endpoint *e, error *err) {
    bucket_url parts;
    if (!bucket_url_parse(url, &parts, err))
        return NULL;
    buf target = {0};
    write_target(&(s3_step){0}, &parts, e->is_path_style, &target);
    char *host = host_of(&parts, e);
    char *address =
        text_format("%s://%s%s", e->uses_tls ? "https" : "http", host, buf_text(&target));
    free(host);
    buf_free(&target);
    return address;
}

static bool is_sending_file(const s3_step *step) {
    return step->request.operation == BUCKET_PUT && step->request.content.path;
}

static bool add_headers(struct aws_http_message *message, const s3_step *step, error *err) {
    const bucket_request *r = &step->request;
    if (r->version)
        s3_header_add(message, "If-Match", "%s", r->version);
    if (r->only_if_absent)
        s3_header_add(message, "If-None-Match", "*");
    if (r->is_whole || (r->operation == BUCKET_HEAD && !r->part))
        s3_header_add(message, "x-amz-checksum-mode", "ENABLED");
    else if (r->len)
        s3_header_add(message, "Range", "bytes=%" PRIu64 "-%" PRIu64, r->offset,
                      r->offset + r->len - 1);
    if (step->opens_upload)
        s3_header_add(message, "x-amz-checksum-algorithm", "CRC32C");
    if (r->operation != BUCKET_PUT)
        return true;
    struct stat status = {.st_size = (off_t)r->content.bytes.len};
    if (r->content.path && stat(r->content.path, &status) != 0)
        return fail_errno(err, "cannot read %s", r->content.path);
    s3_header_add(message, "Content-Length", "%" PRIu64, (uint64_t)status.st_size);
    s3_headers_add_content(message, &r->content);
    return true;
}

static bool submit(s3_call *call, const s3_step *step, struct aws_http_message *message,
                   const char *host, error *err) {
    static const struct aws_s3_checksum_config checksum = {.location = AWS_SCL_HEADER,
                                                           .checksum_algorithm = AWS_SCA_CRC32};
    if (!(call->client = s3_client_for(&call->endpoint, err)))
        return false;
    call->failed_handshakes = call->client->failed_handshakes;
    char *origin = text_format("%s://%s", call->endpoint.uses_tls ? "https" : "http", host);
    struct aws_byte_cursor origin_cursor = cursor_of_text(origin);
    struct aws_uri endpoint;
    const bucket_content *content = &step->request.content;
    struct aws_s3_meta_request_options options = {
        .type = AWS_S3_META_REQUEST_TYPE_DEFAULT,
        .operation_name = cursor_of_text(step->name),
        .message = message,
        .endpoint = &endpoint,
        .user_data = call,
        .headers_callback = on_headers,
        .body_callback = on_body,
        .finish_callback = on_finish,
        .shutdown_callback = on_shutdown,
    };
    if (is_sending_file(step)) {
        options.type = AWS_S3_META_REQUEST_TYPE_PUT_OBJECT;
        options.send_filepath = cursor_of_text(content->path);
        options.checksum_config = &checksum;
    } else if (call->len >= POOLED_RANGE_BYTES && !call->describes) {
        options.type = AWS_S3_META_REQUEST_TYPE_GET_OBJECT;
    } else if (content->bytes.len) {
        options.request_body = cursor_of(content->bytes);
        call->lends_body = sem_init(&call->let_go, 0, 0) == 0;
    }
    if (aws.uri_init_parse(&endpoint, aws.allocator, &origin_cursor) == 0) {
        call->request = aws.s3_client_make_meta_request(call->client->aws, &options);
        aws.uri_clean_up(&endpoint);
    }
    free(origin);
    return call->request || fail(err, ERR_IO, "%s: %s", host, aws.error_str(aws.last_error()));
}

static bool begin_step(bucket_call *base, const bucket_request *r, error *err) {
    s3_call *call = (s3_call *)base;
    const s3_step *step = (const s3_step *)r;
    call->len = r->len;
    call->describes = r->is_whole || r->operation == BUCKET_HEAD;
    bucket_url url;
    if (!bucket_url_parse(r->url, &url, err) || !s3_endpoint_find(r->url, &call->endpoint, err))
        return false;
    const s3_endpoint *e = &call->endpoint;
    char *host = host_of(&url, e);
    buf target = {0};
    write_target(step, &url, e->is_path_style, &target);
    struct aws_http_message *message = allocated(aws.http_message_new_request(aws.allocator));
    aws.http_message_set_request_method(message, cursor_of_text(step->method));
    aws.http_message_set_request_path(message, cursor_of(buf_span(&target)));
    s3_header_add(message, "Host", "%s", host);
    bool ok = add_headers(message, step, err) && submit(call, step, message, host, err);
    aws.http_message_release(message);
    buf_free(&target);
    free(host);
    return ok;
}

static bool begin(bucket_call *base, const bucket_request *r, error *err) {
    s3_step step = {*r, operations[r->operation].method, operations[r->operation].name};
    bucket_checksums *checksums = &step.request.content.checksums;
    if (r->operation == BUCKET_PUT && !r->content.path && !checksums->has_crc32c) {
        checksums->has_crc32c = true;
        checksums->crc32c = crc32c_add(0, r->content.bytes);
    }
    return begin_step(base, &step.request, err);
}

static bool check_trust(const bucket_call *base, error *err) {
    const s3_call *call = (const s3_call *)base;
    return call->client->has_shaken_hands ||
           call->client->failed_handshakes == call->failed_handshakes ||
           fail(err, ERR_IO,
                "the TLS handshake with %s failed: it must speak https, with a certificate from an "
                "authority in %s. AWS_CA_BUNDLE names another file",
                call->endpoint.host, s3_ca_file());
}

static void cancel(bucket_call *base) {
    aws.s3_meta_request_cancel(((s3_call *)base)->request);
}

static void release(bucket_call *base) {
    s3_call *call = (s3_call *)base;
    if (!call->request) {
        call_free(call);
        return;
    }
    bool waits = call->lends_body;
    /* Otherwise the library frees the call when it has let go of the request. */
    cancel(base);
    aws.s3_meta_request_release(call->request);
    if (!waits)
        return;
    while (sem_wait(&call->let_go) != 0 && errno == EINTR) {
    }
    call_free(call);
}

bucket_call *s3_step_start(const s3_step *step) {
    static const bucket_driver driver = {sizeof(s3_call), begin_step, check_trust, cancel, release};
    return bucket_start_with(&driver, &step->request);
}

const bucket_driver *s3_driver_for(const bucket_request *request) {
    static const bucket_driver driver = {sizeof(s3_call), begin, check_trust, cancel, release};
    const bucket_content *c = &request->content;
    bool is_read_here = c->path ? c->checksums.has_md5 || c->checksums.has_crc32c : c->read != NULL;
    return request->operation == BUCKET_PUT && is_read_here ? &s3_upload_driver : &driver;
}
