/* files.c: S3's GetObject and HeadObject, path-style, for result files and nothing else. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "convert/hive_path.h"
#include "server/aws/athena/state.h"
#include "server/aws/sigv4.h"
#include "server/events.h"
#include "store/buckets.h"

/* `message` is weir's own text, with nothing to escape. */
static void refuse(http_request *r, unsigned status, const char *code, const char *message) {
    char *xml = text_format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                            "<Error><Code>%s</Code><Message>%s</Message></Error>\n",
                            code, message);
    http_reply(r, status, "application/xml", span_of(xml));
    free(xml);
}

static void refuse_signature(http_request *r, const sigv4_refusal *why) {
    bool is_unknown = strcmp(why->type, "UnrecognizedClientException") == 0;
    refuse(r, 403, is_unknown ? "InvalidAccessKeyId" : "SignatureDoesNotMatch", why->err.text);
}

bool is_for_result_files(const http_request *r) {
    const char *authorization = http_header(r, "Authorization");
    return authorization && span_starts_with(span_of(authorization), SPAN("AWS4-")) &&
           strstr(authorization, "/s3/aws4_request");
}

/* A listing is refused and not answered as empty, which `aws s3 sync --delete` would believe. */
void result_files_admit(server *s, http_request *r) {
    const char *method = http_method(r), *target = http_target(r);
    const char *query = target + strcspn(target, "?");
    const char *key = *target == '/' ? target + 1 + strcspn(target + 1, "/?") : "";
    sigv4_claim claim;
    sigv4_refusal why;
    if (!sigv4_check_headers(s, r, "s3", &claim, &why))
        refuse_signature(r, &why);
    else if ((strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) || http_has_body(r) ||
             *key != '/' || key + 1 == query || (*query && strcmp(query, "?x-id=GetObject") != 0))
        refuse(r, 403, "AccessDenied",
               "weir is not a store: it answers only GetObject and HeadObject, for the result "
               "files of Athena queries");
}

/* Reads `bytes=A-B`, `bytes=A-` or `bytes=-N`. HTTP has any other Range ignored. */
static bool read_range(const char *header, uint64_t size, uint64_t *start, uint64_t *end) {
    if (!header || !span_starts_with(span_of(header), SPAN("bytes=")))
        return false;
    const char *first = header + strlen("bytes="), *dash = first + strspn(first, "0123456789");
    if (*dash != '-' || dash[1 + strspn(dash + 1, "0123456789")] || (dash == first && !dash[1]))
        return false;
    uint64_t from = strtoull(first, NULL, 10),
             to = dash[1] ? strtoull(dash + 1, NULL, 10) : UINT64_MAX;
    if (dash != first && to < from)
        return false;
    *start = dash == first ? size - MIN(to, size) : from;
    *end = dash == first || to >= size ? size : to + 1;
    return true;
}

/* A result never changes, so its id is its ETag. The ending tells clients that it is no MD5. */
static bool send_file(http_request *r, const char *id, const file *f, error *err) {
    struct stat status;
    if (fstat(f->fd, &status) != 0)
        return fail_errno(err, "cannot read %s", f->path);
    char text[96];
    struct tm parts;
    strftime(text, sizeof text, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&status.st_mtime, &parts));
    http_add_header(r, "Last-Modified", text);
    snprintf(text, sizeof text, "\"%s-1\"", id);
    http_add_header(r, "ETag", text);
    http_add_header(r, "Accept-Ranges", "bytes");
    uint64_t size = (uint64_t)status.st_size, start = 0, end = size;
    bool is_part = read_range(http_header(r, "Range"), size, &start, &end);
    if (is_part && start >= size) {
        snprintf(text, sizeof text, "bytes */%" PRIu64, size);
        http_add_header(r, "Content-Range", text);
        refuse(r, 416, "InvalidRange", "the range starts past the end of the file");
        return true;
    }
    if (is_part) {
        snprintf(text, sizeof text, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, start, end - 1, size);
        http_add_header(r, "Content-Range", text);
    }
    return http_reply_file(r, is_part ? 206 : 200, "application/octet-stream", f, start,
                           end - start, err);
}

static bool open_result(athena *a, lake *l, const char *address, const char *id, file *out,
                        error *err) {
    json_t *record = execution_read(a, l, id, err);
    if (!record)
        return false;
    const char *name = strcmp(address, member_text(record, "File")) == 0       ? ROWS_FILE
                       : strcmp(address, member_text(record, "Manifest")) == 0 ? MANIFEST_FILE
                                                                               : NULL;
    char *path = NULL;
    if (name && strcmp(execution_state(record), "SUCCEEDED") == 0) {
        if (execution_has_result(record))
            path = result_path(a, record, name);
        else if (strcmp(name, ROWS_FILE) == 0)
            path =
                text_copy("/dev/null"); /* a change gives no rows, so only its manifest is lost */
    }
    bool ok =
        path ? file_open(out, path, O_RDONLY, err) : fail(err, ERR_NOT_FOUND, "no such result");
    free(path);
    json_decref(record);
    return ok;
}

/* A result file's name starts with its execution's id. */
static void serve(server *s, lake *l, http_request *r, void *context) {
    (void)context;
    const char *path = http_target(r) + 1;
    buf address = {0};
    buf_add_text(&address, S3_SCHEME);
    hive_unescape((span){(const uint8_t *)path, strcspn(path, "?")}, &address);
    char id[EXECUTION_ID_LENGTH + 1];
    snprintf(id, sizeof id, "%s", path_name(buf_text(&address)));
    error err;
    file f = {0};
    bool ok = open_result(server_athena(s), l, buf_text(&address), id, &f, &err) &&
              send_file(r, id, &f, &err);
    file_close(&f);
    buf_free(&address);
    if (!ok && err.code == ERR_NOT_FOUND) {
        refuse(r, 404, "NoSuchKey", "no query has a result at this address, or it has expired");
    } else if (!ok) {
        event_log(LEVEL_ERROR, "results", NULL, "%s", err.text);
        refuse(r, 500, "InternalError", "the result cannot be read: see the server's log");
    }
}

void result_files_handle(server *s, http_request *r) {
    sigv4_claim claim;
    sigv4_refusal why;
    if (!sigv4_verify(s, r, "s3", &claim, &why))
        refuse_signature(r, &why);
    else if (!(claim.key.permissions & MAY_READ))
        refuse(r, 403, "AccessDenied", "result files need a read key");
    else
        worker_add(server_athena(s)->lanes[READS], r, serve, NULL);
}
