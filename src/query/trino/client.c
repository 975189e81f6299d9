#include "query/trino/client.h"

#include <unistd.h>

#include "base/base64.h"
#include "base/members.h"
#include "base/memory.h"
#include "base/threads.h"
#include "query/trino/values.h"
#include "store/http_client.h"

#define PLAIN_SCHEME "trino://"
#define TLS_SCHEME "trino+https://"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* Trino answers each poll within a second or so, however long the query takes. */
enum { SILENCE_SECONDS = 60, CANCEL_SECONDS = 5, BUSY_TRIES = 100, BUSY_PAUSE_MICROS = 100000 };
enum { HEADER_COUNT = 7 };

bool is_trino_url(const char *url) {
    return span_starts_with(span_of(url), SPAN(PLAIN_SCHEME)) ||
           span_starts_with(span_of(url), SPAN(TLS_SCHEME));
}

bool trino_address_parse(const char *url, trino_address *out, error *err) {
    bool uses_tls = span_starts_with(span_of(url), SPAN(TLS_SCHEME));
    const char *user = strstr(url, "://") + 3, *end = user + strcspn(user, "/");
    const char *at = memrchr(user, '@', (size_t)(end - user)), *host = at ? at + 1 : user;
    bool has_port = memchr(host, ':', (size_t)(end - host)) && end[-1] != ']';
    *out = (trino_address){
        .origin = text_format("%s://%.*s%s", uses_tls ? "https" : "http", (int)(end - host), host,
                              has_port || uses_tls ? "" : ":8080"),
        .user = at ? text_format("%.*s", (int)(at - user), user) : text_copy("weir"),
        .catalog = text_copy(*end && end[1] ? end + 1 : "hive")};
    if (strchr(out->user, ':'))
        return fail(err, ERR_USAGE, "put Trino's password in TRINO_PASSWORD, not in its address");
    bool is_valid = host < end && host + strspn(host, NAME_CHARACTERS ":[]") == end && *out->user &&
                    !out->user[strspn(out->user, NAME_CHARACTERS "@")] &&
                    !out->catalog[strspn(out->catalog, NAME_CHARACTERS)];
    return is_valid || fail(err, ERR_USAGE, "expected trino://[USER@]HOST[:PORT][/CATALOG]");
}

void trino_address_free(trino_address *a) {
    free(a->origin);
    free(a->user);
    free(a->catalog);
}

typedef struct {
    batch_source base;
    char *origin;
    char *headers[HEADER_COUNT + 1];
    char *next_url; /* NULL once the query has ended */
    json_t *reply;  /* whose rows have not been given yet; or NULL */
    uint64_t *bytes_read;
    field schema;
    batch rows;
} query;

static void set_headers(query *q, const trino_address *at, const char *database) {
    char **next = q->headers;
    *next++ = text_format("X-Trino-User: %s", at->user);
    *next++ = text_format("X-Trino-Catalog: %s", at->catalog);
    *next++ = text_format("X-Trino-Schema: %s", database);
    *next++ = text_copy("X-Trino-Source: weir");
    *next++ = text_copy("X-Trino-Time-Zone: UTC");
    /* Without this, Trino rounds every time to milliseconds. */
    *next++ = text_copy("X-Trino-Client-Capabilities: PARAMETRIC_DATETIME");
    const char *password = getenv("TRINO_PASSWORD");
    if (!password || !span_starts_with(span_of(at->origin), SPAN("https:")))
        return;
    char *pair = text_format("%s:%s", at->user, password);
    buf header = {0};
    buf_add_text(&header, "Authorization: Basic ");
    base64_add(&header, span_of(pair));
    *next = text_copy(buf_text(&header));
    buf_free(&header);
    free(pair);
}

static bool fetch(const query *q, const char *method, const char *url, span body,
                  http_response *out, error *err) {
    http_call call = {method, url, (const char *const *)q->headers, body,
                      .silence_seconds = SILENCE_SECONDS};
    for (int tries = 1; http_fetch(&call, out, err); tries++) {
        bool is_busy = out->status == 429 || (out->status >= 502 && out->status <= 504);
        if (!is_busy || tries == BUSY_TRIES)
            return out->status == 200 ||
                   fail(err, ERR_IO, "Trino at %s answered with status %u: %.300s", q->origin,
                        out->status, buf_text(&out->body));
        usleep(BUSY_PAUSE_MICROS);
    }
    return wrap(err, "cannot reach Trino at %s", q->origin);
}

/* Only the path of the next address is taken, so that the password goes nowhere else. */
static char *next_url(const query *q, const json_t *reply) {
    const char *host = strstr(member_text(reply, "nextUri"), "://");
    const char *path = host ? strchr(host + 3, '/') : NULL;
    return path ? text_format("%s%s", q->origin, path) : NULL;
}

static bool advance(query *q, const char *method, span body, error *err) {
    http_response response = {0};
    bool ok = fetch(q, method, q->next_url, body, &response, err);
    json_decref(q->reply);
    q->reply =
        ok ? json_loadb((const char *)response.body.ptr, response.body.len, JSON_ALLOW_NUL, NULL)
           : NULL;
    http_response_free(&response);
    if (!ok || !json_object_get(q->reply, "stats"))
        return ok && fail(err, ERR_IO, "what answers at %s is not Trino", q->origin);
    free(q->next_url);
    q->next_url = next_url(q, q->reply);
    *q->bytes_read = (uint64_t)json_integer_value(
        json_object_get(json_object_get(q->reply, "stats"), "physicalInputBytes"));
    const json_t *failure = json_object_get(q->reply, "error");
    return !failure ||
           fail(err, strcmp(member_text(failure, "errorType"), "USER_ERROR") ? ERR_IO : ERR_INPUT,
                "%s: %s", member_text(failure, "errorName"), member_text(failure, "message"));
}

static bool next_batch(batch_source *base, const batch **out, error *err) {
    query *q = (query *)base;
    *out = NULL;
    while (!json_array_size(json_object_get(q->reply, "data"))) {
        if (!q->next_url)
            return true;
        if (!advance(q, "GET", (span){0}, err))
            return false;
    }
    bool ok = trino_fill(&q->rows, json_object_get(q->reply, "data"), err);
    json_decref(q->reply);
    q->reply = NULL;
    *out = &q->rows;
    return ok;
}

static void close_query(batch_source *base) {
    query *q = (query *)base;
    http_call cancel = {"DELETE", q->next_url, (const char *const *)q->headers,
                        .silence_seconds = CANCEL_SECONDS, .outlasts_signal = true};
    http_response response = {0};
    error ignored;
    /* If this fails, Trino drops the query once it has missed its client for a while. */
    if (q->next_url && !http_fetch(&cancel, &response, &ignored))
        response.status = 0;
    http_response_free(&response);
    if (base->schema)
        batch_free(&q->rows);
    field_free(&q->schema);
    json_decref(q->reply);
    for (size_t i = 0; i < HEADER_COUNT; i++)
        free(q->headers[i]);
    free(q->next_url);
    free(q->origin);
    free(q);
}

batch_source *trino_start(const trino_address *at, const char *database, span sql, result_use use,
                          uint64_t *bytes_read, error *err) {
    query *q = NEW(query);
    *q = (query){.base = {.next = next_batch, .close = close_query},
                 .origin = text_copy(at->origin),
                 .next_url = text_format("%s/v1/statement", at->origin)};
    q->bytes_read = bytes_read;
    set_headers(q, at, database);
    bool ok = advance(q, "POST", sql, err);
    if (!q->reply) {
        free(q->next_url);
        q->next_url = NULL;
    }
    while (ok && !json_array_size(json_object_get(q->reply, "columns")))
        ok = q->next_url ? advance(q, "GET", (span){0}, err)
                         : fail(err, ERR_INPUT, "the statement gives no columns");
    if (!ok) {
        close_query(&q->base);
        return NULL;
    }
    q->schema = trino_schema(json_object_get(q->reply, "columns"), use);
    q->base.schema = &q->schema;
    batch_init(&q->rows, &q->schema);
    return &q->base;
}
