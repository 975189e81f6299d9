/* The loop over records: which become rows, and why the others are rejected. */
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

/* `end` is where the parser found the record to end; NULL if it is broken. */
static void explain(parser_reject *reject, span record, const uint8_t *end, bool is_too_big) {
    scan_fault fault = {0};
    const uint8_t *p = record.ptr, *valid_end = end ? end : check_value(p, 0, &fault);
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

static COLD const uint8_t *reject_record(parser *ps, const record_text *records, const uint8_t *p,
                                         const uint8_t *end, size_t row) {
    column_roll_back(&ps->batch.root, row, row + 1);
    parser_reject *reject = PUSH(ps->rejects, ps->reject_count);
    reject->offset = (size_t)(p - records->text);
    reject->len = ISA(broken_record_end)(records, reject->offset) - reject->offset;
    explain(reject, (span){p, reject->len}, end, ps->is_too_big);
    if (ps->reject_count == MAX_BATCH_REJECTS)
        ps->row_limit = 0;
    return p + reject->len;
}

parsed ISA(parse_records)(parser *ps, const record_text *records, size_t *offset) {
    const uint8_t *p = records->text + *offset, *text_end = records->text + records->len;
    /* One check of the whole text costs far less than one for each string. */
    if (*offset == 0)
        ps->is_all_utf8 = ISA(utf8_is_valid)(span_between(p, text_end));
    parsed result = {.batch = &ps->batch};
    size_t row = 0;
    while ((p = skip_to_record(p, records->in_array)) < text_end && row < ps->row_limit) {
        column_reserve(&ps->batch.root, row + 1);
        ps->misfit_count = 0;
        ps->met_unknown_null = ps->is_too_big = false;
        uint64_t half_pairs = ps->totals.half_pairs;
        const uint8_t *end = *p == '{' ? ISA(parse_record)(ps, p, row) : NULL;
        if (UNLIKELY(!end || ps->is_too_big || (size_t)(end - p) > MAX_RECORD_BYTES ||
                     (!ps->is_all_utf8 && !ISA(utf8_is_valid)(span_between(p, end))))) {
            ps->totals.half_pairs = half_pairs;
            p = reject_record(ps, records, p, end, row);
            continue;
        }
        if (UNLIKELY(ps->misfit_count | ps->met_unknown_null) && ps->options.is_guess &&
            (ps->misfit_count || ps->options.null_adds_field)) {
            result.is_contradicted = true;
            ps->row_limit = 0;
        }
        if (ps->options.tap_count)
            ISA(fill_taps)(ps, span_between(p, end), row);
        if (UNLIKELY(ps->misfit_count | ps->computed_misfits.len))
            ISA(fill_extra)(ps, p, row);
        row++;
        p = end + (*end == '\n');
    }
    batch_finish(&ps->batch, row);
    *offset = (size_t)(p - records->text);
    result.rejects = ps->rejects;
    result.reject_count = ps->reject_count;
    return result;
}
