#include "stream/transform/results.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/threads.h"
#include "json/records.h"

typedef enum { FORM_BYTES, FORM_TEXT, FORM_FAILED } result_form;

/* A record's note starts with this. Its reason and its annotation follow. */
typedef struct {
    int64_t arrival;
    uint64_t position;
    uint32_t index, sub_index, reason_len;
    uint16_t form, failure;
} result_note;

/* The last record of a frame is empty, and has this as its note. */
typedef struct {
    uint64_t position;
    uint32_t part, dropped;
} closing_note;

static void add_note(buf *notes, const transform_record *r) {
    bool has_failed = r->verdict == VERDICT_FAILED;
    span reason = span_of(has_failed ? r->reason : "");
    result_form form = has_failed ? FORM_FAILED : r->gives_text ? FORM_TEXT : FORM_BYTES;
    result_note note = {r->arrival,          r->position,          r->index,
                        r->sub_index,        (uint32_t)reason.len, (uint16_t)form,
                        (uint16_t)r->failure};
    buf_add(notes, &note, sizeof note);
    add_as_text(notes, reason); /* it may quote a function, and have been cut anywhere */
    if (!has_failed) {
        buf_add_text(notes, "{\"" ANNOTATION_KEYS "\":");
        buf_add_span(notes, r->keys.len ? r->keys : SPAN("{}"));
    } else {
        buf_printf(notes, "{\"attempts\":%" PRIu32, r->attempts);
        if (r->metadata.len)
            buf_printf(notes, ",\"kinesis\":%.*s", SPAN_ARG(r->metadata));
    }
    buf_add_byte(notes, '}');
}

static void note_append(void *err, append_result result) {
    if (result.status != APPEND_STORED)
        fail(err, ERR_IO, "cannot store the results: %s", result.reason);
}

bool results_append(stream_log *log, log_syncer *syncer, const transform_record *records,
                    size_t count, upstream_place reached, error *err) {
    span *texts = NEW_ARRAY(span, count + 1), *notes = NEW_ARRAY(span, count + 1);
    closing_note closing = {reached.position, reached.part};
    buf all_notes = {0};
    size_t kept = 0;
    for (const transform_record *r = records; r < records + count; r++) {
        if (r->verdict == VERDICT_DROPPED) {
            closing.dropped++;
            continue;
        }
        size_t before = all_notes.len;
        add_note(&all_notes, r);
        notes[kept].len = all_notes.len - before;
        texts[kept++] = r->verdict == VERDICT_OK ? r->data : r->original;
    }
    for (size_t i = 0, at = 0; i < kept; at += notes[i++].len)
        notes[i].ptr = all_notes.ptr + at;
    notes[kept] = (span){(const uint8_t *)&closing, sizeof closing};
    err->code = ERR_NONE;
    log_append(log, &(log_entry){FRAME_RESULTS, texts, kept + 1, .notes = notes}, note_append, err);
    log_syncer_step(syncer);
    buf_free(&all_notes);
    free(notes);
    free(texts);
    return !err->code;
}

static bool is_closing(const log_record *r) {
    return r->kind == FRAME_RESULTS && r->note_len == sizeof(closing_note);
}

void results_unpack(log_chunk *chunk, arena *memory) {
    arena_reset(memory);
    size_t kept = 0;
    for (size_t i = 0; i < chunk->record_count; i++) {
        log_record r = chunk->records[i];
        if (r.kind != FRAME_RESULTS)
            chunk->records[kept++] = r;
        if (r.kind != FRAME_RESULTS || is_closing(&r))
            continue;
        result_note note;
        span bytes = {chunk->notes.ptr + r.note_offset, r.note_len};
        memcpy(&note, bytes.ptr, sizeof note);
        span reason = {bytes.ptr + sizeof note, note.reason_len};
        r.arrival = note.arrival;
        r.position = note.position;
        r.index = note.index;
        r.sub_index = note.sub_index;
        r.annotation = span_between(reason.ptr + reason.len, bytes.ptr + bytes.len);
        r.kind = note.form == FORM_TEXT ? FRAME_TEXT : FRAME_OPAQUE;
        if (note.form == FORM_FAILED) {
            record_fault *fault = arena_allocate(memory, sizeof *fault);
            *fault = (record_fault){failure_kind(note.failure), arena_text(memory, reason)};
            r.fault = fault;
        }
        chunk->records[kept++] = r;
    }
    chunk->record_count = kept;
}

bool results_summarize(const log_view *log, uint64_t from, uint64_t enough, results_summary *out,
                       error *err) {
    log_chunk chunk = {0};
    uint64_t end = log_view_end(log);
    out->dropped = 0;
    out->whole_end = from;
    out->whole_reached = out->reached.position;
    bool ok = true;
    while (ok && from < end && out->whole_end < enough) {
        ok = interrupt_check(err) && log_view_read(log, &from, end, MIB, &chunk, err);
        for (size_t i = 0; ok && i < chunk.record_count && out->whole_end < enough; i++) {
            if (!is_closing(&chunk.records[i]))
                continue;
            closing_note note;
            memcpy(&note, log_record_note(&chunk, &chunk.records[i]).ptr, sizeof note);
            out->reached = (upstream_place){note.position, note.part};
            out->dropped += note.dropped;
            if (note.part)
                continue;
            out->whole_end = i + 1 < chunk.record_count ? chunk.records[i + 1].position : from;
            out->whole_reached = note.position;
        }
    }
    log_chunk_free(&chunk);
    return ok;
}
