#include "store/s3_headers.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/base64.h"
#include "base/calendar.h"
#include "base/hex.h"
#include "base/memory.h"
#include "base/units.h"

#define METADATA_PREFIX "x-amz-meta-"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"

enum { MAX_PARTS = 10000 };

char *s3_header(const struct aws_http_headers *headers, const char *name) {
    struct aws_byte_cursor value;
    return headers && aws.http_headers_get(headers, cursor_of_text(name), &value) == 0
               ? text_from_span(span_of_cursor(value))
               : NULL;
}

void s3_header_add(struct aws_http_message *message, const char *name, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *value = NULL;
    int len = vasprintf(&value, format, args);
    va_end(args);
    value = allocated(len < 0 ? NULL : value);
    aws.http_message_add_header(message, (struct aws_http_header){.name = cursor_of_text(name),
                                                                  .value = cursor_of_text(value)});
    free(value);
}

bool s3_etag_parse(const char *etag, bucket_checksums *out) {
    etag += *etag == '"';
    if (hex_count(etag) != (size_t)2 * MD5_BYTES)
        return false;
    for (size_t i = 0; i < MD5_BYTES; i++, etag += 2)
        out->md5[i] = (uint8_t)strtoul((char[]){etag[0], etag[1], 0}, NULL, 16);
    char *end = (char *)etag;
    unsigned long parts = *etag == '-' ? strtoul(etag + 1, &end, 10) : 0;
    if ((*end && *end != '"') || parts > MAX_PARTS || (*etag == '-' && !parts))
        return false;
    out->part_count = (unsigned)parts;
    out->has_md5 = !parts;
    return true;
}

/* One that was made of the parts' checksums ends in their number, and so is not base64. */
static bool read_crc(const struct aws_http_headers *headers, const char *name, size_t size,
                     uint64_t *crc) {
    char *text = s3_header(headers, name);
    if (!text)
        return false;
    buf bytes = {0};
    buf_add_text(&bytes, text);
    bool ok = base64_decode(buf_span(&bytes), bytes.ptr, &bytes.len) && bytes.len == size;
    *crc = 0;
    for (size_t i = 0; ok && i < size; i++)
        *crc = *crc << 8 | bytes.ptr[i];
    buf_free(&bytes);
    free(text);
    return ok;
}

static bool header_starts(const struct aws_http_headers *headers, const char *name, span start) {
    struct aws_byte_cursor value;
    return aws.http_headers_get(headers, cursor_of_text(name), &value) == 0 &&
           span_starts_with(span_of_cursor(value), start);
}

static void read_checksums(const struct aws_http_headers *headers, bucket_object *out) {
    bucket_checksums *c = &out->checksums;
    if (!header_starts(headers, "x-amz-server-side-encryption", SPAN("aws:")) &&
        !header_starts(headers, "x-amz-storage-class", SPAN("EXPRESS")))
        s3_etag_parse(out->version, c);
    if (header_starts(headers, "x-amz-checksum-type", SPAN("COMPOSITE")))
        return;
    uint64_t crc = 0;
    c->has_crc32c = read_crc(headers, "x-amz-checksum-crc32c", 4, &crc);
    c->crc32c = (uint32_t)crc;
    c->has_crc32 = read_crc(headers, "x-amz-checksum-crc32", 4, &crc);
    c->crc32 = (uint32_t)crc;
    c->has_crc64 = read_crc(headers, "x-amz-checksum-crc64nvme", 8, &c->crc64);
}

static void read_metadata(const struct aws_http_headers *headers, bucket_object *out) {
    const span prefix = SPAN(METADATA_PREFIX);
    struct aws_http_header h;
    for (size_t i = 0; i < aws.http_headers_count(headers); i++) {
        if (aws.http_headers_get_index(headers, i, &h) != 0 || h.name.len <= prefix.len ||
            !span_equal_fold((span){h.name.ptr, prefix.len}, prefix))
            continue;
        char *name = text_from_span((span){h.name.ptr + prefix.len, h.name.len - prefix.len});
        for (char *c = name; *c; c++)
            *c = (char)ascii_lower((uint8_t)*c);
        *PUSH(out->metadata, out->metadata_count) =
            (bucket_metadata){name, text_from_span(span_of_cursor(h.value))};
    }
}

void s3_headers_describe(const struct aws_http_headers *headers, bucket_object *out) {
    char *size = s3_header(headers, "Content-Length"), *date = s3_header(headers, "Last-Modified");
    error ignored;
    struct tm time = {0};
    if (size && count_parse(size, &out->size, &ignored))
        out->version = s3_header(headers, "ETag");
    if (date && strptime(date, "%a, %d %b %Y %H:%M:%S GMT", &time))
        out->modified = timegm(&time) * MICROS_PER_SECOND;
    free(date);
    free(size);
    if (!out->version)
        return;
    out->content_type = s3_header(headers, "Content-Type");
    out->content_encoding = s3_header(headers, "Content-Encoding");
    read_checksums(headers, out);
    read_metadata(headers, out);
}

static void add_if_printable(struct aws_http_message *message, const char *name,
                             const char *value) {
    for (const char *c = value; c && *c; c++)
        if ((uint8_t)*c < ' ' || (uint8_t)*c > '~')
            return;
    if (value && *value)
        s3_header_add(message, name, "%s", value);
}

void s3_headers_add_content(struct aws_http_message *message, const bucket_content *content) {
    buf text = {0};
    if (content->checksums.has_crc32c) {
        bucket_add_crc32c(&text, content->checksums.crc32c);
        s3_header_add(message, "x-amz-checksum-crc32c", "%s", buf_text(&text));
    }
    if (content->checksums.has_md5) {
        text.len = 0;
        base64_add(&text, (span){content->checksums.md5, MD5_BYTES});
        s3_header_add(message, "Content-MD5", "%s", buf_text(&text));
    }
    add_if_printable(message, "Content-Type", content->content_type);
    add_if_printable(message, "Content-Encoding", content->content_encoding);
    for (size_t i = 0; i < content->metadata_count; i++) {
        const bucket_metadata *m = &content->metadata[i];
        text.len = 0;
        buf_printf(&text, METADATA_PREFIX "%s", m->name);
        if (*m->name && !m->name[strspn(m->name, NAME_CHARACTERS)])
            add_if_printable(message, buf_text(&text), m->value);
    }
    buf_free(&text);
}
