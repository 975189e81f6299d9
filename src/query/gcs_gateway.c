#include "query/gcs_gateway.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/names.h"
#include "base/random.h"
#include "query/httpd_api.h"
#include "store/bucket_call.h"
#include "store/buckets.h"
#include "store/http_client.h"

/* A status that DuckDB does not take for a passing fault. */
enum { GAVE_UP = 424 };
enum { STACK_BYTES = 512 << 10, IDLE_SECONDS = 60, MOST_CONNECTIONS = 1024 };
/* DuckDB waits 30 s for a byte, and should hear the cause before that. */
enum { PATIENCE_SECONDS = 20, BLOCK_BYTES = 2 << 20, BLOCKS_AHEAD = 4, PIECE_BYTES = 256 << 10 };
/* After a failure it asks for the object four times more, well within this time. */
enum { REFUSING_SECONDS = 2 };

static struct {
    gcs_gateway address;
    struct MHD_Daemon *daemon;
    pthread_mutex_t lock;
    error last_failure;
    name_table given_up; /* the objects that are not tried again until `refuses_until` */
    double refuses_until;
} gateway = {.lock = PTHREAD_MUTEX_INITIALIZER};

typedef struct MHD_Connection connection;
typedef struct MHD_Response response;

static enum MHD_Result send_response(connection *c, unsigned status, response *r) {
    enum MHD_Result result = httpd.queue_response(c, status, allocated(r));
    httpd.destroy_response(r);
    return result;
}

static void note_failure(const char *url, const error *err) {
    pthread_mutex_lock(&gateway.lock);
    gateway.last_failure = *err;
    if (clock_seconds() >= gateway.refuses_until) {
        names_free(&gateway.given_up);
        gateway.given_up = (name_table){0};
    }
    if (err->code == ERR_IO) {
        names_add(&gateway.given_up, span_of(url));
        gateway.refuses_until = clock_seconds() + REFUSING_SECONDS;
    }
    pthread_mutex_unlock(&gateway.lock);
}

static bool has_just_failed(const char *url) {
    pthread_mutex_lock(&gateway.lock);
    bool has_failed = clock_seconds() < gateway.refuses_until &&
                      names_find(&gateway.given_up, span_of(url)) != NAME_MISSING;
    pthread_mutex_unlock(&gateway.lock);
    return has_failed;
}

static enum MHD_Result send_failure(connection *c, const char *url, const error *err) {
    note_failure(url, err);
    return send_response(c, err->code == ERR_NOT_FOUND ? 404 : GAVE_UP,
                         httpd.create_response_empty(0));
}

static bucket_call *start_call(bucket_request request) {
    request.patience_seconds = PATIENCE_SECONDS;
    return bucket_start(&request);
}

static void add_time(buf *out, const char *format, int64_t micros) {
    enum { ROOM = 64 };
    struct tm parts;
    gmtime_r(&(time_t){micros / MICROS_PER_SECOND}, &parts);
    out->len += strftime((char *)buf_reserve(out, ROOM), ROOM, format, &parts);
}

/* By this DuckDB notices an object that is replaced while it reads. */
static response *with_version(response *r, const char *version) {
    char *tag = text_format("\"%s\"", version);
    httpd.add_response_header(allocated(r), "ETag", tag);
    free(tag);
    return r;
}

static ssize_t give_nothing(void *context, uint64_t offset, char *to, size_t len) { // NOLINT
    (void)context, (void)offset, (void)to, (void)len;
    return MHD_CONTENT_READER_END_WITH_ERROR;
}

static enum MHD_Result send_description(connection *c, const bucket_object *object) {
    response *r =
        with_version(httpd.create_response_from_callback(object->size, 1, give_nothing, NULL, NULL),
                     object->version);
    buf time = {0};
    add_time(&time, "%a, %d %b %Y %H:%M:%S GMT", object->modified);
    httpd.add_response_header(r, "Last-Modified", buf_text(&time));
    buf_free(&time);
    return send_response(c, 200, r);
}

/* A range on its way to DuckDB. It is fetched a few blocks ahead, all of the first one's version.
 */
typedef struct {
    char *url, *version;
    uint64_t offset, len;
    uint64_t started, passed; /* blocks */
    bucket_call *calls[BLOCKS_AHEAD];
} relay;

static void start_block(relay *r) {
    uint64_t at = r->started * BLOCK_BYTES;
    r->calls[r->started++ % BLOCKS_AHEAD] =
        start_call((bucket_request){BUCKET_GET, r->url, r->version, .offset = r->offset + at,
                                    .len = MIN(r->len - at, (uint64_t)BLOCK_BYTES)});
}

static void relay_free(void *context) {
    relay *r = context;
    while (r->passed < r->started)
        bucket_release(r->calls[r->passed++ % BLOCKS_AHEAD]);
    free(r->version);
    free(r->url);
    free(r);
}

static ssize_t relay_give(void *context, uint64_t at, char *to, size_t room) {
    relay *r = context;
    if (at / BLOCK_BYTES > r->passed)
        bucket_release(r->calls[r->passed++ % BLOCKS_AHEAD]);
    while (r->started - r->passed < BLOCKS_AHEAD && r->started * BLOCK_BYTES < r->len)
        start_block(r);
    error err;
    const bucket_reply *reply = bucket_wait(r->calls[r->passed % BLOCKS_AHEAD], &err);
    if (!reply) {
        note_failure(r->url, &err);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t len = MIN(room, reply->body.len - at % BLOCK_BYTES);
    memcpy(to, reply->body.ptr + at % BLOCK_BYTES, len);
    return (ssize_t)len;
}

static enum MHD_Result send_bytes(connection *c, unsigned status, const char *url, uint64_t offset,
                                  uint64_t len, const char *version) {
    relay *r = NEW(relay);
    *r = (relay){text_copy(url), text_copy(version), offset, len};
    start_block(r);
    error err;
    const bucket_reply *reply = bucket_wait(r->calls[0], &err);
    if (!reply) {
        relay_free(r);
        return send_failure(c, url, &err);
    }
    if (!version)
        r->version = text_copy(reply->object.version);
    response *bytes = httpd.create_response_from_callback(len, MIN(len, (uint64_t)PIECE_BYTES),
                                                          relay_give, r, relay_free);
    return send_response(c, status, with_version(bytes, r->version));
}

static enum MHD_Result send_object(connection *c, const char *url, bool is_head) {
    const char *range = httpd.lookup_connection_value(c, MHD_HEADER_KIND, "Range");
    if (range && !is_head) {
        char *dash;
        uint64_t first = strtoull(range + strcspn(range, "0123456789"), &dash, 10);
        uint64_t last = *dash ? strtoull(dash + 1, NULL, 10) : 0;
        if (last < first)
            return send_response(c, 416, httpd.create_response_empty(0));
        return send_bytes(c, 206, url, first, last - first + 1, NULL);
    }
    bucket_call *call = start_call((bucket_request){BUCKET_HEAD, url});
    error err;
    const bucket_reply *reply = bucket_wait(call, &err);
    const bucket_object *object = reply ? &reply->object : NULL;
    enum MHD_Result result = !object ? send_failure(c, url, &err)
                             : is_head || !object->size
                                 ? send_description(c, object)
                                 : send_bytes(c, 200, url, 0, object->size, object->version);
    bucket_release(call);
    return result;
}

static void write_page(const bucket_page *page, buf *out) {
    buf_add_text(out, "<ListBucketResult>");
    for (size_t i = 0; i < page->count; i++) {
        const bucket_object *object = &page->objects[i];
        buf_add_text(out, "<Contents><Key>");
        url_add_escaped(out, object->key);
        add_time(out, "</Key><LastModified>%FT%T.000Z</LastModified>", object->modified);
        buf_printf(out, "<ETag>&quot;%s&quot;</ETag><Size>%" PRIu64 "</Size></Contents>",
                   object->version, object->size);
    }
    if (page->next_token)
        buf_printf(out, "<NextContinuationToken>%s</NextContinuationToken>", page->next_token);
    buf_add_text(out, "</ListBucketResult>");
}

/* A delimiter is ignored: DuckDB matches whatever keys it is given against the whole pattern. */
static enum MHD_Result send_listing(connection *c, const char *bucket) {
    const char *prefix = httpd.lookup_connection_value(c, MHD_GET_ARGUMENT_KIND, "prefix"),
               *token =
                   httpd.lookup_connection_value(c, MHD_GET_ARGUMENT_KIND, "continuation-token");
    char *url = text_format("%s%s", bucket, prefix ? prefix : "");
    bucket_call *call = start_call((bucket_request){BUCKET_LIST, url, .token = token});
    free(url);
    error err;
    const bucket_reply *reply = bucket_wait(call, &err);
    buf page = {0};
    if (reply)
        write_page(&reply->page, &page);
    bucket_release(call);
    if (!page.len)
        return send_failure(c, bucket, &err);
    response *r = httpd.create_response_from_buffer_copy(page.len, page.ptr);
    buf_free(&page);
    return send_response(c, 200, r);
}

static bool has_pass(connection *c) {
    const char *given = httpd.lookup_connection_value(c, MHD_HEADER_KIND, "x-amz-security-token");
    size_t len = strlen(gateway.address.pass);
    return given && strlen(given) == len && CRYPTO_memcmp(given, gateway.address.pass, len) == 0;
}

static enum MHD_Result on_request(void *context, connection *c, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_len, void **state) {
    (void)context, (void)version, (void)upload;
    if (!has_pass(c) || *path != '/')
        return send_response(c, 403, httpd.create_response_empty(0));
    /* An answer before the request's end would close the connection. */
    if (!*state || *upload_len) {
        *state = c;
        *upload_len = 0;
        return MHD_YES;
    }
    char *url = text_format(GCS_SCHEME "%s", path + 1);
    bool is_head = strcmp(method, "HEAD") == 0;
    enum MHD_Result result;
    if (!is_head && strcmp(method, "GET") != 0) {
        error err;
        fail(&err, ERR_INPUT, "SQL cannot write %s: give it to `weir query` with -o", url);
        result = send_failure(c, url, &err);
    } else if (httpd.lookup_connection_value(c, MHD_GET_ARGUMENT_KIND, "list-type")) {
        result = send_listing(c, url);
    } else if (has_just_failed(url)) {
        result = send_response(c, GAVE_UP, httpd.create_response_empty(0));
    } else {
        result = send_object(c, url, is_head);
    }
    free(url);
    return result;
}

static void start(void) {
    struct sockaddr_in loopback = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    gcs_gateway *a = &gateway.address;
    snprintf(a->pass, sizeof a->pass, "%s%s", random_id().text, random_id().text);
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD;
    /* clang-format off */
    gateway.daemon = httpd.start_daemon(flags, 0, NULL, NULL, on_request, NULL,
                                        MHD_OPTION_SOCK_ADDR, &loopback,
                                        MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_BYTES,
                                        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                                        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                        MHD_OPTION_END);
    /* clang-format on */
    if (gateway.daemon)
        snprintf(a->host, sizeof a->host, "127.0.0.1:%u",
                 httpd.get_daemon_info(gateway.daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
}

const gcs_gateway *gcs_gateway_open(error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!httpd_load(err))
        return NULL;
    pthread_once(&once, start);
    if (gateway.daemon)
        return &gateway.address;
    fail(err, ERR_IO, "cannot listen on loopback, which SQL needs to read gs://");
    return NULL;
}

bool gcs_gateway_explains(const char *message, error *err) {
    pthread_mutex_lock(&gateway.lock);
    error cause = gateway.last_failure;
    gateway.last_failure.code = ERR_NONE;
    gateway.refuses_until = 0;
    pthread_mutex_unlock(&gateway.lock);
    bool is_cause = cause.code && (strstr(message, gateway.address.host) ||
                                   (strstr(message, "HTTP Error") && strstr(message, GCS_SCHEME)));
    if (is_cause)
        fail(err, ERR_INPUT, "%s", cause.text);
    return is_cause;
}
