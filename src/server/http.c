#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/units.h"
#include "server/loop.h"

enum { SURPLUS_IDLE_SECONDS = 2 };

typedef enum { IDLE, READING, HANDLING } request_stage;

/* A connection has one, for all of its requests. */
struct http_request {
    loop *loop;
    struct MHD_Connection *connection;
    int fd;
    bool is_surplus; /* past the limit on connections, so it gets only a refusal */

    request_stage stage;
    bool has_unread_body;
    const char *method;
    buf target, body;
    uint64_t received;
    double deadline;

    buf reply_headers; /* names and values, each with a NUL */
    unsigned status;
    struct MHD_Response *reply;
    http_request *next_replied;
};

const char *http_method(const http_request *r) {
    return r->method;
}

const char *http_target(const http_request *r) {
    return (const char *)r->target.ptr;
}

const char *http_header(const http_request *r, const char *name) {
    return httpd.lookup_connection_value(r->connection, MHD_HEADER_KIND, name);
}

const char *http_parameter(const http_request *r, const char *name) {
    return httpd.lookup_connection_value(r->connection, MHD_GET_ARGUMENT_KIND, name);
}

size_t http_parameter_count(const http_request *r) {
    return (size_t)httpd.get_connection_values(r->connection, MHD_GET_ARGUMENT_KIND, NULL, NULL);
}

bool http_client_is_gone(const http_request *r) {
    return poll(&(struct pollfd){r->fd, POLLRDHUP}, 1, 0) > 0;
}

static uint64_t announced_length(const http_request *r) {
    const char *text = http_header(r, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return text ? strtoull(text, NULL, 10) : 0;
}

bool http_has_body(const http_request *r) {
    return announced_length(r) || http_header(r, MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

span http_body(const http_request *r) {
    /* Without a body no memory is needed, so /health is answered even when none is left. */
    static const uint8_t nothing[2 * PADDING + 1];
    return r->body.ptr ? buf_span(&r->body) : (span){nothing + PADDING, 0};
}

void http_add_header(http_request *r, const char *name, const char *value) {
    buf_add(&r->reply_headers, name, strlen(name) + 1);
    buf_add(&r->reply_headers, value, strlen(value) + 1);
}

static void hand_over(http_request *r, unsigned status, const char *content_type,
                      struct MHD_Response *reply) {
    assert(!r->reply && status < STATUS_COUNT);
    r->status = status;
    r->reply = allocated(reply);
    http_add_header(r, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        http_add_header(r, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    if (r->stage != HANDLING)
        return;
    /* One wake-up serves all the replies that gather before the loop comes for them. It is given
     * without the lock, for which the loop would at once have to sleep again. */
    loop *l = r->loop;
    pthread_mutex_lock(&l->lock);
    bool wakes = !l->replied;
    l->wakers += wakes;
    r->next_replied = l->replied;
    l->replied = r;
    pthread_mutex_unlock(&l->lock);
    if (wakes) {
        loop_wake(l);
        l->wakers--;
    }
}

void http_reply(http_request *r, unsigned status, const char *content_type, span body) {
    hand_over(r, status, content_type, httpd.create_response_from_buffer_copy(body.len, body.ptr));
}

bool http_reply_file(http_request *r, unsigned status, const char *content_type, const file *body,
                     uint64_t offset, uint64_t len, error *err) {
    int fd = fcntl(body->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return fail_errno(err, "cannot send %s", body->path);
    hand_over(r, status, content_type, httpd.create_response_from_fd_at_offset64(len, fd, offset));
    return true;
}

void http_resume_replied(loop *l) {
    pthread_mutex_lock(&l->lock);
    http_request *r = l->replied;
    l->replied = NULL;
    pthread_mutex_unlock(&l->lock);
    for (; r; r = r->next_replied) {
        body_release(l->options->bodies, &r->body);
        httpd.resume_connection(r->connection);
        l->suspended_requests--;
    }
}

static enum MHD_Result send_reply(http_request *r) {
    for (size_t at = 0; at < r->reply_headers.len;) {
        const char *name = (const char *)r->reply_headers.ptr + at;
        const char *value = name + strlen(name) + 1;
        httpd.add_response_header(r->reply, name, value);
        at += strlen(name) + strlen(value) + 2;
    }
    if (r->is_surplus || r->loop->is_stopping)
        httpd.add_response_header(r->reply, MHD_HTTP_HEADER_CONNECTION, "close");
    r->loop->options->counts->replies[r->status]++;
    return httpd.queue_response(r->connection, r->status, r->reply);
}

static void make_room(http_request *r, uint64_t size) {
    const listener_options *options = r->loop->options;
    size_t limit = body_pool_limit(options->bodies);
    if (size > limit) {
        char reason[96];
        snprintf(reason, sizeof reason, "the body is larger than the limit of %s bytes",
                 count_text(limit).text);
        options->refuse(r, MHD_HTTP_CONTENT_TOO_LARGE, reason);
    } else if (!body_reserve(options->bodies, &r->body, size)) {
        options->refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE,
                        "too many bodies are on their way: try again shortly");
    }
}

static enum MHD_Result begin(http_request *r, const char *method) {
    loop *l = r->loop;
    const listener_options *options = l->options;
    uint64_t length = announced_length(r);
    l->open_requests++;
    r->stage = READING;
    r->method = method;
    r->received = 0;
    r->deadline = clock_seconds() + BODY_SECONDS;
    if (r->is_surplus || l->is_stopping)
        options->refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE,
                        r->is_surplus ? "too many connections" : "the server is stopping");
    else
        options->admit(options->context, r);
    if (!r->reply && length)
        make_room(r, length);
    /* Replying now ends the connection, which is worth it only to be spared a body. */
    r->has_unread_body = r->reply && http_has_body(r);
    return r->has_unread_body ? send_reply(r) : MHD_YES;
}

/* The library cannot reply in mid-body, so the rest of a chunked body that is refused is passed
 * over, unless there seems to be no end to it. */
static enum MHD_Result receive(http_request *r, const char *bytes, size_t len) {
    r->received += len;
    if (!r->reply)
        make_room(r, r->received);
    if (r->reply)
        body_release(r->loop->options->bodies, &r->body);
    else
        buf_add(&r->body, bytes, len);
    return r->received <= 4 * MAX_BODY_BYTES && clock_seconds() < r->deadline ? MHD_YES : MHD_NO;
}

static enum MHD_Result on_progress(void *context, struct MHD_Connection *connection,
                                   const char *path, const char *method, const char *version,
                                   const char *bytes, size_t *len, void **request) {
    (void)path, (void)version;
    loop *l = context;
    http_request *r = *request;
    if (r->stage == IDLE)
        return begin(r, method);
    if (*len) {
        size_t taken = *len;
        *len = 0;
        return receive(r, bytes, taken);
    }
    if (r->reply)
        return send_reply(r);
    if (r->body.ptr)
        r->body.ptr[r->body.len] = 0;
    r->stage = HANDLING;
    l->suspended_requests++;
    httpd.suspend_connection(connection);
    l->options->handle(l->options->context, r);
    return MHD_YES;
}

static void *on_target(void *context, const char *target, struct MHD_Connection *connection) {
    (void)context;
    http_request *r =
        httpd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    r->target.len = 0;
    buf_add(&r->target, target, strlen(target) + 1);
    return r;
}

static void end(http_request *r) {
    r->loop->open_requests -= r->stage != IDLE;
    body_release(r->loop->options->bodies, &r->body);
    if (r->reply)
        httpd.destroy_response(r->reply);
    r->reply = NULL;
    r->reply_headers.len = 0;
    r->has_unread_body = false;
    r->stage = IDLE;
}

static void on_end(void *context, struct MHD_Connection *connection, void **request,
                   enum MHD_RequestTerminationCode how) {
    (void)connection;
    http_request *r = *request;
    if (!r)
        return;
    if (r->has_unread_body && how == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        loop_linger(context, r->fd);
    end(r);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **request,
                          enum MHD_ConnectionNotificationCode what) {
    loop *l = context;
    http_request *r = *request;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        *request = r = NEW(http_request);
        r->loop = l;
        r->connection = connection;
        r->fd =
            httpd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        r->is_surplus = ++l->options->counts->connections > l->options->max_connections;
        if (r->is_surplus)
            httpd.set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                        (unsigned)SURPLUS_IDLE_SECONDS);
        return;
    }
    l->options->counts->connections--;
    end(r);
    buf_free(&r->target);
    buf_free(&r->reply_headers);
    free(r);
}

struct MHD_Daemon *http_daemon_start(loop *l) {
    const listener_options *options = l->options;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->tls_cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     MHD_USE_NO_THREAD_SAFETY | (options->tls_cert ? MHD_USE_TLS : 0);
    /* clang-format off */
    return httpd.start_daemon(flags, 0, NULL, NULL, on_progress, l,
                              MHD_OPTION_URI_LOG_CALLBACK, on_target, NULL,
                              MHD_OPTION_NOTIFY_COMPLETED, on_end, l,
                              MHD_OPTION_NOTIFY_CONNECTION, on_connection, l,
                              MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
                              MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT32_MAX,
                              MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                              MHD_OPTION_ARRAY, options->tls_cert ? tls : &tls[COUNT(tls) - 1],
                              MHD_OPTION_END);
    /* clang-format on */
}
