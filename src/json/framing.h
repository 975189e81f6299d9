/* framing.h: where records end, found without parsing them. All text here is padded.
 *
 * A line ends at LF, CRLF or a lone CR. A "seam" is a `{` that starts a line when the last byte
 * before it that is not white space is `}`. No valid record holds a seam, and no broken one is
 * allowed to run past one, so text can be split at any seam without reading what came before.
 * Text that is split at a seam, or where these functions say, holds the same records as before. */
#pragma once

#include "base/isa.h"
#include "base/trim.h"
#include "json/records.h"

#define BYTE_ORDER_MARK SPAN("\xEF\xBB\xBF")
enum { RECORD_SEPARATOR = 0x1E };

static inline bool is_line_end(uint8_t c) {
    return c == '\n' || c == '\r';
}

static inline bool is_white_space(uint8_t c) {
    const uint64_t spaces = (uint64_t)1 << ' ' | 1 << '\t' | 1 << '\n' | 1 << '\r';
    return c <= ' ' && (spaces >> c & 1);
}

static inline span trim_json_space(span text) {
    return span_trim_blanks(text, " \t\n\r");
}

/* Where the next record starts, from `at` on; or the end of the text. */
static inline size_t next_record_start(const record_text *records, size_t at) {
    while (at < records->len) {
        uint8_t c = records->text[at];
        if (is_white_space(c) || c == ',' || c == RECORD_SEPARATOR ||
            (c == ']' && records->in_array))
            at++;
        else if (span_starts_with((span){records->text + at, records->len - at}, BYTE_ORDER_MARK))
            at += BYTE_ORDER_MARK.len;
        else
            break;
    }
    return at;
}

/* Where the broken record (or stray value or word) that starts at `start` ends: after it, and at
 * most at the end of the text. The parser goes on from there. A valid record gets its true end. */
ISA_DECLARE(size_t, broken_record_end, const record_text *records, size_t start);

/* The line ends in the text. A CRLF counts at its LF, so the byte after a final CR is read. */
ISA_DECLARE(size_t, count_lines, span text);

/* The offset of the first or last seam, or 0 if there is none. The text may start anywhere. */
ISA_DECLARE(size_t, first_seam, span text);
ISA_DECLARE(size_t, last_seam, span text);

/* How much of the text can be split off, whatever follows it. 0 means that it takes more text to
 * find the end of the first record. */
ISA_DECLARE(size_t, whole_records_len, const record_text *records);

/* For the end of a file that is being written: the length without an unfinished last record. */
ISA_DECLARE(size_t, finished_records_len, const record_text *records);

/* A search for a record's end, which can go on from one block of text to the next. */
typedef struct {
    uint8_t open, close; /* the pair to balance, or 0 for none */
    enum { UNTIL_LINE_END, UNTIL_NEXT_RECORD, UNTIL_SEAM } until;
    bool in_string, escaped;
    size_t depth, indent;
} record_scan;

/* For a record that starts at `start`, and whose end whole_records_len cannot find in all the text
 * that may be held. If it is only a broken record with neighbours behind it, returns its end.
 * Otherwise it is too long: returns 0, and prepares `scan` to go over it from `start`. */
ISA_DECLARE(size_t, long_record_begin, const record_text *records, size_t start, record_scan *scan);

/* Scans from `from` to the end of the text, and sets `*end` if the record ends there. Every call
 * but the first needs the last SCAN_CONTEXT bytes that were scanned to lie before `from`. */
ISA_DECLARE(bool, long_record_scan, record_scan *scan, span text, size_t from, size_t *end);
enum { SCAN_CONTEXT = 4096 };
