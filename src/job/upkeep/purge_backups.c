/* purge_backups.c: the source backups and the error output of Firehose streams. The catalog forgets
 * an object once it is delivered, so they are known by their prefixes and names. */
#include "base/base64.h"
#include "base/hex.h"
#include "base/memory.h"
#include "base/threads.h"
#include "job/upkeep/purge.h"
#include "job/upkeep/purge_raw.h"
#include "store/objects.h"
#include "store/stored.h"
#include "stream/firehose/object_key.h"
#include "stream/firehose/stage.h"

#define ERROR_START SPAN("{\"attemptsMade\":")
#define ERROR_DATA SPAN("\"rawData\":\"")
/* What follows the stream's name and version. */
#define NAME_FORM "-xxxx-xx-xx-xx-xx-xx-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

typedef struct {
    purge *purge;
    const erase_stream *stream;
    bool is_backup; /* or else error output */
} place;

/* NULL unless the stream gave the object its name. */
static const char *extension_of(const place *at, const char *url) {
    const char *stream = at->stream->def.name, *found = NULL;
    /* A prefix need not end with a slash. */
    for (const char *name = path_name(url); !found && (name = strstr(name, stream)); name++) {
        const char *rest = name + strlen(stream), *form = NAME_FORM;
        if (*rest != '-' || !ascii_is_digit((uint8_t)rest[1]))
            continue;
        rest += 1 + strspn(rest + 1, "0123456789");
        while (*form && *rest && (*form == '-' ? *rest == '-' : hex_count(rest) > 0))
            form++, rest++;
        found = *form ? NULL : rest;
    }
    return found;
}

/* False for an object of another kind, such as the stream's converted output. */
static bool find_format(const place *at, const char *url, raw_format *out) {
    const char *extension = extension_of(at, url);
    *out = at->is_backup ? at->stream->config.backup.format : RAW_PLAIN;
    if (!extension || *path_name(url) == '.' || !at->is_backup)
        return extension && !*extension;
    /* The stream may have had another format then. */
    for (int tried = 0; strcmp(extension, firehose_raw_formats[*out]->extension) != 0; tried++) {
        if (tried > RAW_HADOOP_SNAPPY)
            return false;
        *out = (raw_format)tried;
    }
    return true;
}

static bool wants(void *context, const char *url) {
    return find_format(context, url, &(raw_format){0});
}

/* All of an error's line but the record is weir's own text. */
static bool error_matches(const text_list *texts, span line) {
    const uint8_t *start = memmem(line.ptr, line.len, ERROR_DATA.ptr, ERROR_DATA.len);
    span data = start ? span_between(start + ERROR_DATA.len, line.ptr + line.len) : (span){0};
    const uint8_t *end = start ? memchr(data.ptr, '"', data.len) : NULL;
    buf record = {0};
    bool is_read = end && base64_decode(span_between(data.ptr, end), buf_reserve(&record, data.len),
                                        &record.len);
    bool matches = purge_texts_are_in(texts, is_read ? buf_span(&record) : line);
    buf_free(&record);
    return matches;
}

/* Moves the records that stay to the front, and gives the number of the others. */
static uint64_t sift(purge *p, const char *url, buf *records) {
    span all = buf_span(records);
    bool is_errors = span_starts_with(all, ERROR_START);
    size_t kept = 0;
    uint64_t matches = 0;
    for (size_t at = 0, end; at < all.len; at = end) {
        end = raw_record_end(all, at);
        span record = {all.ptr + at, end - at};
        bool goes =
            is_errors ? error_matches(p->texts, record) : purge_texts_are_in(p->texts, record);
        if (goes && record.len == all.len && *all.ptr != '{' && all.ptr[end - 1] != '\n' &&
            !span_starts_with(all, GZIP_MAGIC))
            goes = fail(&p->left, ERR_INPUT,
                        "%s matches, but nothing in it tells one record from the next: remove or "
                        "edit it yourself",
                        url);
        if (!goes)
            memmove(records->ptr + kept, record.ptr, record.len);
        kept += goes ? 0 : record.len;
        matches += goes;
    }
    records->len = kept;
    return matches;
}

static bool read_object(const input *in, size_t len, buf *out, error *err) {
    stored from = {0};
    out->len = 0;
    bool ok = stored_open(&from, in, NULL, err) &&
              stored_read(&from, buf_reserve(out, len), len, 0, &out->len, err);
    stored_close(&from);
    return ok;
}

static bool write_draft(const purge *p, span bytes, error *err) {
    file draft = {0};
    bool ok = purge_open_draft(p, &draft, err) && file_write(&draft, bytes, 0, err) &&
              file_sync(&draft, err);
    file_close(&draft);
    return ok;
}

static bool purge_object(const place *at, const input *in, error *err) {
    purge *p = at->purge;
    raw_format how;
    buf object = {0}, records = {0};
    /* The stream's own output may lie among its errors. */
    bool ok = find_format(at, in->path, &how) && interrupt_check(err) &&
              read_object(in, ERROR_START.len, &object, err);
    if (ok && (at->is_backup || span_equal(buf_span(&object), ERROR_START)))
        ok = read_object(in, in->size, &object, err) &&
             raw_object_unpack(how, buf_span(&object), &records, err);
    uint64_t matches = ok ? sift(p, in->path, &records) : 0;
    if (matches && !p->only_counts) {
        object.len = 0;
        raw_object_pack(how, buf_span(&records), &object);
        ok =
            write_draft(p, buf_span(&object), err) && purge_replace(p, in->path, !records.len, err);
    }
    p->counts->backup_records += ok ? matches : 0;
    buf_free(&records);
    buf_free(&object);
    if (ok || err->code == ERR_NOT_FOUND)
        return true;
    wrap(err, "cannot purge %s", in->path);
    if (err->code == ERR_INPUT) /* one that is damaged holds up no other */
        p->left = *err;
    return err->code == ERR_INPUT;
}

/* Frees `start`. */
static bool purge_under(place *at, char *start, error *err) {
    input_list objects = {0};
    bool ok = objects_list(start, wants, at, SIZE_MAX, &objects, err) || err->code == ERR_NOT_FOUND;
    for (size_t i = 0; ok && i < objects.count; i++)
        ok = purge_object(at, &objects.items[i], err);
    inputs_free(&objects);
    free(start);
    return ok;
}

bool purge_backups(purge *p, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < p->scope->stream_count; i++) {
        const erase_stream *s = &p->scope->streams[i];
        ok = s->def.kind != STREAM_FIREHOSE ||
             (purge_under(&(place){p, s, false}, erase_error_output_start(&s->config), err) &&
              (!s->config.has_backup ||
               purge_under(&(place){p, s, true}, object_location_start(&s->config.backup), err)));
    }
    return ok;
}
