/* The loop over records: which become rows, and why the others are rejected. */
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "json/framing.h"
#include "json/parser_state.h"
#include "json/scan.h"
#include "json/utf8.h"

enum { MAX_BATCH_REJECTS = 4096 };

static const char *name_of_value(const uint8_t *p) {
    return *p == '['   ? "an array"
           : *p == '"' ? "a string"
           : *p == 'n' ? "null"
           : *p >= 'a' ? "a boolean"
                       : "a number";
}

static void explain(parser_reject *reject, span record, bool is_too_big) {
    scan_fault fault = {0};
    const uint8_t *p = record.ptr, *valid_end = check_value(p, 0, &fault);
    char *reason = reject->reason;
    size_t room = sizeof reject->reason;
    if (record.len > MAX_RECORD_BYTES)
        snprintf(reason, room, "%s", OVERSIZE_REASON);
    else if (!ISA(utf8_is_valid)(record))
        snprintf(reason, room, "not UTF-8");
    else if (*p == '{' && valid_end && is_too_big)
        snprintf(reason, room, "its columns need more memory than --memory allows");
    else if (*p != '{' && valid_end == p + record.len)
        snprintf(reason, room, "not a JSON object, but %s", name_of_value(p));
    else if (*p != '{' || valid_end)
        snprintf(reason, room, "not a JSON object");
    else if (fault.at >= p + record.len)
        snprintf(reason, room, "not valid JSON: the record is cut off");
    else
        snprintf(reason, room, "not valid JSON: %s, at byte %td of the record", fault.reason,
                 fault.at - p + 1);
}

bool ISA(check_record)(const record_text *records, size_t start, parser_reject *out) {
    const uint8_t *p = records->text + start, *end = *p == '{' ? skip_value(p, 0) : NULL;
    bool is_valid =
        end && (size_t)(end - p) <= MAX_RECORD_BYTES && ISA(utf8_is_valid)(span_between(p, end));
    out->offset = start;
    out->len = is_valid ? (size_t)(end - p) : ISA(broken_record_end)(records, start) - start;
    out->kind = "syntax";
    if (!is_valid)
        explain(out, (span){p, out->len}, false);
    return is_valid;
}

static parser_reject *add_reject(parser *ps, const uint8_t *start, size_t len) {
    parser_reject *reject = PUSH(ps->rejects, ps->reject_count);
    *reject = (parser_reject){.offset = (size_t)(start - ps->text),
                              .len = len,
                              .part = ps->part,
                              .kind = ps->part && ps->part->is_filtered ? KIND_FILTERED : "syntax"};
    if (ps->reject_count == MAX_BATCH_REJECTS)
        ps->row_limit = 0;
    return reject;
}

/* Rejects a record that parse_row did not take, and returns where it ends. */
static COLD const uint8_t *reject_record(parser *ps, const record_text *records, const uint8_t *p) {
    size_t start = (size_t)(p - records->text);
    parser_reject *reject = add_reject(ps, p, ISA(broken_record_end)(records, start) - start);
    explain(reject, (span){p, reject->len}, ps->is_too_big);
    return p + reject->len;
}

/* Parses the record at `p` into the next row, and returns its end; or NULL, with nothing stored. */
ALWAYS_INLINE const uint8_t *parse_row(parser *ps, const uint8_t *p) {
    column_reserve(&ps->batch.root, ps->rows + 1);
    ps->misfit_count = 0;
    ps->met_unknown_null = ps->is_too_big = false;
    uint64_t half_pairs = ps->totals.half_pairs;
    const uint8_t *end = *p == '{' ? ISA(parse_record)(ps, p, ps->rows) : NULL;
    if (UNLIKELY(!end || ps->is_too_big || (size_t)(end - p) > MAX_RECORD_BYTES ||
                 (!ps->is_all_utf8 && !ISA(utf8_is_valid)(span_between(p, end))))) {
        ps->totals.half_pairs = half_pairs;
        column_roll_back(&ps->batch.root, ps->rows, ps->rows + 1);
        return NULL;
    }
    if (UNLIKELY(ps->misfit_count | ps->met_unknown_null) && ps->options.is_guess &&
        (ps->misfit_count || ps->options.null_adds_field)) {
        ps->is_contradicted = true;
        ps->row_limit = 0;
    }
    if (ps->options.tap_count)
        ISA(fill_taps)(ps, span_between(p, end), ps->rows);
    if (UNLIKELY(ps->misfit_count | ps->computed_misfits.len))
        ISA(fill_extra)(ps, p, ps->rows);
    if (ps->options.notes_records)
        buf_add(&ps->records, &(span){p, (size_t)(end - p)}, sizeof(span));
    ps->rows++;
    return end;
}

PRINTF(3) static COLD void reject_for(parser *ps, const char *kind, const char *format, ...) {
    parser_reject *reject = add_reject(ps, ps->text, 0);
    va_list args;
    va_start(args, format);
    vsnprintf(reject->reason, sizeof reject->reason, format, args);
    va_end(args);
    reject->kind = kind;
}

/* Whether the row that was just parsed passes Firehose's rules. If not, there is a reject. */
static bool check_strictly(parser *ps) {
    for (size_t i = 0; ps->options.requires_keys && i < ps->options.tap_count; i++) {
        const column *key = ps->taps[i].target->column;
        if (!key->present[ps->rows - 1]) {
            reject_for(ps, "key", "the partition key %s is null, empty or unusable",
                       key->type->name);
            return false;
        }
    }
    if (ps->refusal)
        reject_for(ps, "value", "%s %s", ps->refusal, ps->refused->name);
    return !ps->refusal;
}

/* Takes back a row with a value that a SerDe refuses. Without an `end` it is rejected anyway. */
static COLD void refuse_row(parser *ps, const uint8_t *p, const uint8_t *end) {
    if (end && !check_strictly(ps)) {
        ps->rejects[ps->reject_count - 1].offset = (size_t)(p - ps->text);
        ps->rejects[ps->reject_count - 1].len = (size_t)(end - p);
        ps->rows--;
        column_roll_back(&ps->batch.root, ps->rows, ps->rows + 1);
    }
    ps->refusal = NULL;
}

/* Returns where it stopped: at the end, or because the batch is full. */
static const uint8_t *parse_text(parser *ps, const record_text *records, const uint8_t *p) {
    const uint8_t *text_end = records->text + records->len;
    while ((p = skip_to_record(p, records->in_array)) < text_end && ps->rows < ps->row_limit) {
        const uint8_t *end = parse_row(ps, p);
        if (UNLIKELY(ps->refusal))
            refuse_row(ps, p, end);
        p = LIKELY(end) ? end : reject_record(ps, records, p);
    }
    return p;
}

static void parse_objects(parser *ps, const record_text *record) {
    const uint8_t *p = record->text, *end = p + record->len;
    if (UNLIKELY(span_starts_with(span_between(p, end), BYTE_ORDER_MARK)))
        p += BYTE_ORDER_MARK.len;
    p = skip_space(p);
    if (p == end)
        reject_for(ps, ps->options.is_verbatim ? "syntax" : "value", "the record is blank");
    for (size_t objects = 0; p < end; objects++) {
        if (objects && ps->options.is_verbatim) {
            reject_for(ps, "syntax", "the record holds more than one JSON value");
            return;
        }
        ps->refusal = NULL;
        const uint8_t *after = parse_row(ps, p);
        if (!after)
            reject_record(ps, record, p);
        if (!after || !check_strictly(ps))
            return;
        p = skip_space(after);
    }
}

static COLD void reject_part(parser *ps) {
    reject_for(ps, ps->part->fault->kind, "%s", ps->part->fault->reason);
    ps->rejects[ps->reject_count - 1].offset = ps->part->offset;
    ps->rejects[ps->reject_count - 1].len = ps->part->len;
}

static bool reads_no_record(const parser *ps) {
    bool reads_none = ps->options.is_verbatim;
    for (size_t i = 0; i < ps->options.tap_count; i++)
        reads_none &= ps->taps[i].tap->given_key.len > 0;
    return reads_none;
}

/* It may be any bytes. */
static void take_unread(parser *ps) {
    column_reserve(&ps->batch.root, ps->rows + 1);
    ps->misfit_count = 0;
    ISA(fill_taps)(ps, (span){0}, ps->rows++);
    ps->computed_misfits.len = 0;
    check_strictly(ps);
}

/* By Firehose's rules a part is one record, which lands or is rejected whole. */
static void parse_whole(parser *ps, const record_text *record) {
    size_t first_row = ps->rows, rejects = ps->reject_count;
    uint64_t dropped_keys = ps->totals.dropped_keys;
    if (UNLIKELY(ps->part->fault))
        reject_part(ps);
    else if (reads_no_record(ps))
        take_unread(ps);
    else
        parse_objects(ps, record);
    if (ps->reject_count > rejects) {
        column_roll_back(&ps->batch.root, first_row, ps->rows);
        ps->rows = first_row;
        ps->records.len = MIN(ps->records.len, first_row * sizeof(span));
        ps->totals.dropped_keys = dropped_keys;
        ps->rejects[rejects].offset = ps->part->offset;
        ps->rejects[rejects].len = ps->part->len;
    } else if (ps->options.is_verbatim) {
        COLUMN_PUT(ps->batch.root.children, first_row, span, ((span){record->text, record->len}));
    }
    ps->totals.whole_records++;
}

static const uint8_t *parse_parts(parser *ps, const record_text *records, const uint8_t *p) {
    const parser_options *options = &ps->options;
    bool is_whole = options->serde.kind || options->is_verbatim || options->requires_keys;
    for (; ps->part < records->parts + records->part_count; ps->part++) {
        record_text part = part_text(records, ps->part);
        p = MAX(p, part.text);
        if (ps->rows >= ps->row_limit)
            return p;
        bool is_one = is_whole || ps->part->fault;
        if (is_whole)
            parse_whole(ps, &part);
        else if (is_one)
            reject_part(ps);
        else
            p = parse_text(ps, &part, p);
        while (ps->arrivals.len < ps->rows * sizeof(int64_t))
            buf_add(&ps->arrivals, &ps->part->arrival, sizeof(int64_t));
        if (!is_one && p < part.text + part.len)
            return p;
    }
    return NULL;
}

parsed ISA(parse_records)(parser *ps, const record_text *records, size_t *offset) {
    const uint8_t *p = records->text + *offset;
    if (*offset == 0) {
        span text = {p, records->len};
        ps->marks = ISA(marks_make)(text, &ps->record_marks);
        /* One check of the whole text costs far less than one for each string. */
        ps->is_all_utf8 = ps->marks.is_ascii || ISA(utf8_is_valid)(text);
        ps->text = p;
        ps->part = records->parts;
    }
    p = records->parts ? parse_parts(ps, records, p) : parse_text(ps, records, p);
    batch_finish(&ps->batch, ps->rows);
    *offset = p ? (size_t)(p - records->text) : records->len;
    return (parsed){&ps->batch,
                    ps->rejects,
                    ps->reject_count,
                    ps->is_contradicted,
                    records->parts ? (const int64_t *)ps->arrivals.ptr : NULL,
                    (const span *)ps->records.ptr};
}
