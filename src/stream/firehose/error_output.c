#include "stream/firehose/error_output.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "stream/firehose/object_key.h"
#include "stream/firehose/processors.h"
#include "json/escape.h"

#define SLICE_BYTES MIB

typedef enum { CONVERSION, METADATA, DECOMPRESSION, PROCESSING, TYPE_COUNT } error_type;

static const char *const type_names[TYPE_COUNT] = {"format-conversion-failed",
                                                   "metadata-extraction-failed",
                                                   "decompression-failed", "processing-failed"};

typedef struct {
    error_type type;
    const char *code;
    const char *summary; /* Firehose's own words, which go before the reason; or NULL */
} failure;

typedef struct {
    file out;
    buf lines;
    uint64_t len;
    int64_t oldest_arrival;
} line_file;

typedef struct {
    const error_output_options *options;
    line_file errors[TYPE_COUNT], replayable;
    compressor gzip;
    buf decoded, undone, text;
    int64_t now;
} error_writer;

static failure classify(const firehose_config *config, const char *kind) {
    if (strcmp(kind, KIND_DECOMPRESSION) == 0)
        return (failure){DECOMPRESSION, "Decompression failed.", NULL};
    if (strcmp(kind, KIND_ENVELOPE) == 0)
        return (failure){PROCESSING, "CloudWatchLogProcessing.InvalidRecord", NULL};
    if (strcmp(kind, KIND_SCHEMA) == 0)
        return (failure){CONVERSION, "DataFormatConversion.InvalidSchema", NULL};
    if (strcmp(kind, "value") == 0)
        return (failure){CONVERSION, "DataFormatConversion.MalformedData", NULL};
    bool is_key = strcmp(kind, "key") == 0;
    /* Firehose looks for the keys before it converts. */
    if (!is_key && !config->key_query)
        return (failure){CONVERSION, "DataFormatConversion.ParseError", NULL};
    return (failure){METADATA, "DynamicPartitioning.MetadataExtractionFailed",
                     is_key ? "partitionKeys values must not be null or empty"
                            : "Non JSON record provided"};
}

static bool write_lines(const error_writer *w, line_file *f, const char *name, error *err) {
    char *path = text_format("%s/%s.jsonl", w->options->request->folder, name);
    bool ok = (f->out.path || file_open(&f->out, path, O_WRONLY | O_CREAT | O_EXCL, err)) &&
              file_write(&f->out, buf_span(&f->lines), f->len, err);
    f->len += f->lines.len;
    f->lines.len = 0;
    free(path);
    return ok;
}

static void add_table(const error_output_options *options, buf *out) {
    const firehose_config *config = options->config;
    /* Tables' names need no escapes. */
    buf_printf(out,
               ",\"sequenceNumber\":null,\"subSequenceNumber\":null,\"dataCatalogTable\":{"
               "\"catalogId\":null,\"databaseName\":\"%s\",\"tableName\":\"%s\",\"region\":null,"
               "\"versionId\":\"LATEST\",\"roleArn\":",
               config->table.database, config->table.table);
    json_add_string(out, span_of(config->role));
    buf_add_byte(out, '}');
}

static void add_error(error_writer *w, failure f, const json_t *reject, span record) {
    line_file *to = &w->errors[f.type];
    int64_t arrival = json_integer_value(json_object_get(reject, "arrival"));
    to->oldest_arrival = to->oldest_arrival ? MIN(to->oldest_arrival, arrival) : arrival;
    const char *stem = f.type == CONVERSION ? "lastError" : "error";
    buf *out = &to->lines;
    buf_printf(out,
               "{\"attemptsMade\":1,\"arrivalTimestamp\":%" PRId64
               ",\"%sCode\":\"%s\",\"%sMessage\":\"",
               arrival / 1000, stem, f.code, stem);
    if (f.summary)
        buf_printf(out, "%s: ", f.summary);
    json_add_escaped(out, span_of(json_string_value(json_object_get(reject, "reason"))));
    buf_printf(out, "\",\"attemptEndingTimestamp\":%" PRId64 ",\"rawData\":\"", w->now / 1000);
    base64_add(out, record);
    buf_add_byte(out, '"');
    if (f.type == CONVERSION)
        add_table(w->options, out);
    buf_add_text(out, "}\n");
}

static int add_dumped(const char *text, size_t len, void *out) {
    buf_add(out, text, len);
    return 0;
}

/* The engine saw the record decompressed, which the stream would refuse. */
static void add_replayable(error_writer *w, failure f, json_t *reject, span record) {
    if (f.type != DECOMPRESSION && f.type != PROCESSING) {
        w->undone.len = w->text.len = 0;
        processors_undo(w->options->config, record, &w->gzip, &w->undone);
        base64_add(&w->text, buf_span(&w->undone));
        json_object_del(reject, "record");
        json_object_set_new(reject, "record_base64", allocated(json_string(buf_text(&w->text))));
    }
    json_dump_callback(reject, add_dumped, &w->replayable.lines, JSON_COMPACT);
    buf_add_byte(&w->replayable.lines, '\n');
}

static span string_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return (span){(const uint8_t *)json_string_value(value), json_string_length(value)};
}

static bool take_reject(error_writer *w, span line, error *err) {
    const error_output_options *options = w->options;
    json_t *reject = json_loadb((const char *)line.ptr, line.len, JSON_ALLOW_NUL, NULL);
    span record = string_at(reject, "record"), encoded = string_at(reject, "record_base64");
    span kind = string_at(reject, "kind");
    if (encoded.ptr && base64_decode(encoded, buf_reserve(&w->decoded, encoded.len), &record.len))
        record.ptr = w->decoded.ptr;
    if (!record.ptr || !kind.ptr) {
        json_decref(reject);
        return fail(err, ERR_CORRUPT, "a staged reject is damaged");
    }
    failure f = classify(options->config, (const char *)kind.ptr);
    if (!options->request->is_replay)
        add_error(w, f, reject, record);
    if (options->config->decompresses)
        add_replayable(w, f, reject, record);
    json_decref(reject);
    return (w->errors[f.type].lines.len < SLICE_BYTES ||
            write_lines(w, &w->errors[f.type], type_names[f.type], err)) &&
           (w->replayable.lines.len < SLICE_BYTES ||
            write_lines(w, &w->replayable, "replayable", err));
}

static bool take_rejects(error_writer *w, const char *path, error *err) {
    file in = {0};
    buf text = {0};
    bool ok = file_open(&in, path, O_RDONLY, err);
    for (size_t offset = 0, got = SLICE_BYTES; ok && got == SLICE_BYTES; offset += got) {
        ok = file_read_some(&in, buf_reserve(&text, SLICE_BYTES), SLICE_BYTES, offset, &got, err);
        const uint8_t *line = text.ptr, *from = text.ptr + text.len, *end = from + (ok ? got : 0);
        for (; ok && (from = memchr(from, '\n', (size_t)(end - from))); line = ++from)
            ok = take_reject(w, span_between(line, from), err);
        text.len = (size_t)(end - line);
        if (line != text.ptr)
            memmove(text.ptr, line, text.len);
    }
    buf_free(&text);
    file_close(&in);
    return ok;
}

static bool finish_errors(error_writer *w, error_type type, staged_range *staged, error *err) {
    const error_output_options *options = w->options;
    const firehose_destination *to = &options->config->destination;
    line_file *f = &w->errors[type];
    if (!f->len && !f->lines.len)
        return true;
    if (!write_lines(w, f, type_names[type], err) || !file_sync(&f->out, err))
        return false;
    prefix_values values = {
        .time = f->oldest_arrival, .timezone = options->timezone, .error_type = type_names[type]};
    *PUSH(staged->objects, staged->object_count) =
        (loose_object){text_copy(f->out.path), object_bucket_location(to),
                       object_key_new(options->request->stream, to, &values, "")};
    return true;
}

static void line_file_free(line_file *f) {
    file_close(&f->out);
    buf_free(&f->lines);
}

bool error_output_stage(const error_output_options *options, staged_range *staged, error *err) {
    const char *rejects = staged->converted.rejects_path;
    if (!rejects)
        return true;
    error_writer w = {.options = options, .gzip = {.codec = CODEC_GZIP}, .now = clock_now()};
    bool ok = take_rejects(&w, rejects, err);
    for (error_type type = 0; type < TYPE_COUNT; type++) {
        ok = ok && finish_errors(&w, type, staged, err);
        line_file_free(&w.errors[type]);
    }
    if (options->config->decompresses)
        ok = ok && write_lines(&w, &w.replayable, "replayable", err) &&
             file_sync(&w.replayable.out, err) &&
             path_rename(w.replayable.out.path, rejects, 0, err);
    line_file_free(&w.replayable);
    compressor_free(&w.gzip);
    buf_free(&w.decoded);
    buf_free(&w.undone);
    buf_free(&w.text);
    return ok && path_sync(options->request->folder, err);
}
