#include "stream/firehose/error_output.h"

#include <inttypes.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/memory.h"
#include "stream/firehose/object_key.h"
#include "stream/firehose/processors.h"
#include "stream/kept.h"
#include "stream/kinesis/numbering.h"
#include "stream/line_file.h"
#include "json/escape.h"

#define RECORD_START ",\"record"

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
    const error_output_options *options;
    line_file errors[TYPE_COUNT], replayable;
    int64_t oldest_arrivals[TYPE_COUNT];
    compressor gzip;
    numbering numbers;
    kinesis_text sequence; /* of the current reject; or empty */
    buf undone, line;
    int64_t now;
} error_writer;

static failure classify(const firehose_config *config, const char *kind) {
    if (strcmp(kind, KIND_DECOMPRESSION) == 0)
        return (failure){DECOMPRESSION, "Decompression failed.", NULL};
    if (strcmp(kind, KIND_ENVELOPE) == 0)
        return (failure){PROCESSING, "CloudWatchLogProcessing.InvalidRecord", NULL};
    if (failure_error_code(kind))
        return (failure){PROCESSING, failure_error_code(kind), NULL};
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

static void add_sequence(const error_writer *w, const kept_reject *r, buf *out) {
    if (*w->sequence.text)
        buf_printf(out, ",\"sequenceNumber\":\"%s\",\"subSequenceNumber\":%" PRIu32,
                   w->sequence.text, r->sub_index);
    else
        buf_add_text(out, ",\"sequenceNumber\":null,\"subSequenceNumber\":null");
}

static void add_table(const error_output_options *options, buf *out) {
    const firehose_config *config = options->config;
    /* Tables' names need no escapes. */
    buf_printf(out,
               ",\"dataCatalogTable\":{"
               "\"catalogId\":null,\"databaseName\":\"%s\",\"tableName\":\"%s\",\"region\":null,"
               "\"versionId\":\"LATEST\",\"roleArn\":",
               config->table.database, config->table.table);
    json_add_string(out, span_of(config->role));
    buf_add_byte(out, '}');
}

static void describe(const error_writer *w, failure f, const kept_reject *r, buf *out) {
    const char *stem = f.type == CONVERSION ? "lastError" : "error";
    buf_printf(out,
               "{\"attemptsMade\":%" PRIu64 ",\"arrivalTimestamp\":%" PRId64
               ",\"%sCode\":\"%s\",\"%sMessage\":\"",
               MAX(r->attempts, 1), r->arrival / 1000, stem, f.code, stem);
    if (f.summary)
        buf_printf(out, "%s: ", f.summary);
    json_add_escaped(out, span_of(r->reason));
    buf_printf(out, "\",\"attemptEndingTimestamp\":%" PRId64 ",\"rawData\":\"", w->now / 1000);
    base64_add(out, buf_span(r->record));
    buf_add_byte(out, '"');
    if (f.type == CONVERSION) {
        add_sequence(w, r, out);
        add_table(w->options, out);
    }
    const char *arn = w->options->config->lambda.arn; /* it needs no escapes */
    if (arn && failure_error_code(r->kind))
        buf_printf(out, ",\"lambdaARN\":\"%s\"", arn);
    buf_add_byte(out, '}');
}

static bool add_error(error_writer *w, failure f, const kept_reject *r, error *err) {
    line_file *to = &w->errors[f.type];
    int64_t *oldest = &w->oldest_arrivals[f.type];
    *oldest = to->count ? MIN(*oldest, r->arrival) : r->arrival;
    if (f.type == CONVERSION &&
        !numbering_find(&w->numbers, (kinesis_place){r->position, r->index}, &w->sequence, err))
        return false;
    w->line.len = 0;
    describe(w, f, r, &w->line);
    return (to->count || lines_open(to, w->options->request->folder, type_names[f.type], err)) &&
           lines_add(to, buf_span(&w->line), err);
}

/* The engine saw the record decompressed, which the stream would refuse. A transform's result does
 * not meet the processors again. */
static bool add_replayable(error_writer *w, failure f, const kept_reject *r, error *err) {
    if (f.type == DECOMPRESSION || strcmp(r->kind, KIND_ENVELOPE) == 0 || r->keys.len)
        return lines_add(&w->replayable, r->json, err);
    /* The record comes last, and no string before it can hold a bare quote. */
    const uint8_t *member = memmem(r->json.ptr, r->json.len, RECORD_START, strlen(RECORD_START));
    w->undone.len = w->line.len = 0;
    processors_undo(w->options->config, buf_span(r->record), &w->gzip, &w->undone);
    buf_add_span(&w->line, span_between(r->json.ptr, member));
    buf_add_text(&w->line, RECORD_START "_base64\":\"");
    base64_add(&w->line, buf_span(&w->undone));
    buf_add_text(&w->line, "\"}");
    return lines_add(&w->replayable, buf_span(&w->line), err);
}

static bool take_rejects(error_writer *w, const char *path, error *err) {
    const error_output_options *options = w->options;
    kept_reader reader = {0};
    const kept_reject *r;
    bool ok = kept_open(&reader, path, err);
    while (ok && (ok = kept_next(&reader, &r, err)) && r) {
        failure f = classify(options->config, r->kind);
        ok = (options->request->is_replay || add_error(w, f, r, err)) &&
             (!options->config->decompresses || add_replayable(w, f, r, err));
    }
    kept_close(&reader);
    return ok;
}

static bool finish(line_file *f, error *err) {
    return lines_write(f, (span){0}, err) && file_sync(&f->out, err);
}

static void add_object(const error_writer *w, error_type type, staged_range *staged) {
    const error_output_options *options = w->options;
    const firehose_destination *to = &options->config->destination;
    prefix_values values = {.time = w->oldest_arrivals[type],
                            .timezone = options->timezone,
                            .error_type = type_names[type]};
    *PUSH(staged->objects, staged->object_count) =
        (loose_object){text_copy(w->errors[type].out.path), object_bucket_location(to),
                       object_key_new(options->request->stream, to, &values, "")};
}

bool error_output_stage(const error_output_options *options, staged_range *staged, error *err) {
    const char *rejects = staged->converted.rejects_path, *folder = options->request->folder;
    if (!rejects)
        return true;
    error_writer w = {.options = options,
                      .gzip = {.codec = CODEC_GZIP},
                      .numbers = {options->request},
                      .now = clock_now()};
    bool rewrites = options->config->decompresses;
    bool ok = (!rewrites || lines_open(&w.replayable, folder, "replayable.jsonl", err)) &&
              take_rejects(&w, rejects, err) &&
              (!rewrites ||
               (finish(&w.replayable, err) && path_rename(w.replayable.out.path, rejects, 0, err)));
    for (error_type type = 0; type < TYPE_COUNT; type++) {
        if (ok && w.errors[type].count && (ok = finish(&w.errors[type], err)))
            add_object(&w, type, staged);
        lines_close(&w.errors[type]);
    }
    lines_close(&w.replayable);
    compressor_free(&w.gzip);
    numbering_free(&w.numbers);
    buf_free(&w.undone);
    buf_free(&w.line);
    return ok && path_sync(folder, err);
}
