#include "json/framing.h"

#include "base/simd.h"
#include "json/outline.h"

ALWAYS_INLINE uint64_t line_ends64(const uint8_t *p) {
    return equal64(p, '\n') | equal64(p, '\r');
}

size_t ISA(count_lines)(span text) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i += 64) {
        const uint8_t *p = text.ptr + i;
        uint64_t ends = equal64(p, '\n') | (equal64(p, '\r') & ~equal64(p + 1, '\n'));
        count += (size_t)__builtin_popcountll(ends & first_bits(text.len - i));
    }
    return count;
}

static size_t before_white_space(const uint8_t *text, size_t at) {
    while (at > 0 && is_white_space(text[at - 1]))
        at--;
    return at;
}

/* For the `{` at `at`. */
static bool is_seam(const uint8_t *text, size_t at) {
    if (at == 0 || !is_line_end(text[at - 1]))
        return false;
    at = before_white_space(text, at);
    return at > 0 && text[at - 1] == '}';
}

ALWAYS_INLINE uint64_t possible_seams(span text, size_t at) {
    const uint8_t *p = text.ptr + at;
    return equal64(p, '{') & line_ends64(p - 1) & first_bits(text.len - at);
}

size_t ISA(first_seam)(span text) {
    for (size_t i = 0; i < text.len; i += 64)
        for (uint64_t bits = possible_seams(text, i); bits; bits &= bits - 1)
            if (is_seam(text.ptr, i + (size_t)__builtin_ctzll(bits)))
                return i + (size_t)__builtin_ctzll(bits);
    return 0;
}

size_t ISA(last_seam)(span text) {
    for (size_t block = (text.len + 63) / 64; block-- > 0;) {
        for (uint64_t bits = possible_seams(text, block * 64); bits;) {
            size_t bit = 63 - (size_t)__builtin_clzll(bits);
            if (is_seam(text.ptr, block * 64 + bit))
                return block * 64 + bit;
            bits &= first_bits(bit);
        }
    }
    return 0;
}

/* The bytes that follow an odd run of backslashes. Subtraction carries along each run, and so
 * tells whether it started on an odd or an even bit. */
ALWAYS_INLINE uint64_t escaped_bytes(uint64_t backslashes, bool first_is_escaped) {
    const uint64_t odd = 0xAAAAAAAAAAAAAAAA;
    uint64_t starts = backslashes & ~(uint64_t)first_is_escaped;
    return (((starts << 1 | odd) - starts) ^ odd) ^ (backslashes | first_is_escaped);
}

/* Each bit becomes the parity of the bits up to it. */
ALWAYS_INLINE uint64_t running_parity(uint64_t bits) {
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

typedef enum { AT_CLOSE, AT_LINE_END, AT_NEXT_RECORD, AT_TEXT_END } scan_stop;

/* Leaves `*at` after the balancing bracket, or on what else it stopped at. Unless it stops at line
 * ends, it stops at every line that may start the next record: see pass_next_record. */
ALWAYS_INLINE scan_stop scan_on(record_scan *s, span text, size_t *at) {
    bool one_line = s->until == UNTIL_LINE_END;
    for (size_t i = *at; i < text.len;) {
        const uint8_t *p = text.ptr + i;
        uint64_t backslashes = equal64(p, '\\'), escaped = s->escaped;
        if (backslashes)
            escaped = escaped_bytes(backslashes, s->escaped);
        uint64_t quoted = running_parity(equal64(p, '"') & ~escaped) ^ -(uint64_t)s->in_string;

        /* A line end closes a string, so what is known of this block ends there. */
        size_t len = MIN(text.len - i, 64);
        uint64_t breaks = line_ends64(p) & (one_line ? UINT64_MAX : quoted) & first_bits(len);
        if (breaks)
            len = (size_t)__builtin_ctzll(breaks) + 1;

        uint64_t marks = one_line ? 0 : equal64(p, '{');
        if (s->open)
            marks |= equal64(p, s->open);
        if (s->close)
            marks |= equal64(p, s->close);
        for (marks &= ~quoted & first_bits(len); marks; marks &= marks - 1) {
            size_t mark = i + (size_t)__builtin_ctzll(marks);
            uint8_t c = text.ptr[mark];
            if (!one_line && c == '{' && s->depth && starts_line(text.ptr, mark, s->indent)) {
                *at = mark;
                return AT_NEXT_RECORD;
            }
            s->depth += (size_t)(c == s->open) - (c == s->close);
            if (s->depth == 0) {
                *at = mark + 1;
                return AT_CLOSE;
            }
        }
        s->in_string = !breaks && (quoted >> (len - 1) & 1);
        s->escaped = (backslashes & ~escaped) >> (len - 1) & 1;
        i += len;
        if (breaks && one_line) {
            *at = i - 1;
            return AT_LINE_END;
        }
    }
    *at = text.len;
    return AT_TEXT_END;
}

static scan_stop scan(record_scan *s, span text, size_t *at) {
    return scan_on(s, text, at);
}

/* Takes the `{` that a scan stopped at for a part of the record. */
static void pass_next_record(record_scan *s, size_t *at) {
    s->depth += s->open == '{';
    s->in_string = s->escaped = false;
    ++*at;
}

/* For scanning from just after the opening bracket. */
ALWAYS_INLINE record_scan scan_of_pair(uint8_t open) {
    return (record_scan){.open = open, .close = open == '{' ? '}' : ']', .depth = 1};
}

ALWAYS_INLINE span text_of(const record_text *records) {
    return (span){records->text, records->len};
}

static size_t line_end(span text, size_t at) {
    for (; at < text.len; at += 64) {
        uint64_t ends = line_ends64(text.ptr + at);
        if (ends)
            return MIN(at + (size_t)__builtin_ctzll(ends), text.len);
    }
    return text.len;
}

static size_t skip_blanks(span text, size_t at) {
    while (at < text.len && (text.ptr[at] == ' ' || text.ptr[at] == '\t'))
        at++;
    return at;
}

/* Where what comes before the record at `next` ends. */
static size_t end_before(const uint8_t *text, size_t next) {
    size_t width;
    return before_white_space(text, indent_start(text, next, SIZE_MAX, &width));
}

/* The `{` of the first later line that may start a record, or the end of the text. */
static size_t next_record_line(span text, size_t start) {
    record_scan s = {.until = UNTIL_NEXT_RECORD, .depth = 1};
    s.indent = record_indent(text.ptr, start);
    size_t at = start + 1;
    scan(&s, text, &at);
    return at;
}

/* Gives the array back its commas and closing bracket from the end of a broken element. */
static size_t trim_element(span text, size_t start, size_t end) {
    record_scan s = scan_of_pair('[');
    s.until = UNTIL_NEXT_RECORD;
    size_t unmatched = start + 1;
    s.depth += text.ptr[start] == '[';
    scan_stop stop;
    while ((stop = scan(&s, (span){text.ptr, end}, &unmatched)) == AT_NEXT_RECORD)
        pass_next_record(&s, &unmatched);
    for (; end > start + 1; end--) {
        uint8_t c = text.ptr[end - 1];
        bool closes_array =
            (stop == AT_CLOSE && end >= unmatched) || is_line_end(text.ptr[end - 2]);
        if (!is_white_space(c) && c != ',' && !(c == ']' && closes_array))
            break;
    }
    return end;
}

typedef struct {
    size_t end;
    bool is_open; /* more text could change the end */
} extent;

static bool opens_alone(span text, size_t start) {
    size_t next = skip_blanks(text, start + 1);
    return next < text.len && is_line_end(text.ptr[next]);
}

static bool second_line_is_deeper(span text, size_t start, size_t indent) {
    size_t at = start + 1;
    while (at < text.len && is_white_space(text.ptr[at]))
        at++;
    return !starts_line(text.ptr, at, indent);
}

/* An object or array that does not close on its first line. */
static NOINLINE extent multi_line_extent(const record_text *records, size_t start) {
    span text = text_of(records);
    uint8_t open = text.ptr[start];
    bool alone = opens_alone(text, start), by_outline = !alone, is_open = false;
    size_t at = start + 1;
    if (alone) {
        record_scan s = scan_of_pair(open);
        s.until = UNTIL_SEAM;
        s.indent = record_indent(text.ptr, start);
        scan_stop stop;
        while ((stop = scan_on(&s, text, &at)) == AT_NEXT_RECORD) {
            /* An indented array has no seams to stop at, but its layout is as telling. */
            by_outline = records->in_array && second_line_is_deeper(text, start, s.indent);
            if (by_outline || is_seam(text.ptr, at) || s.depth > MAX_OPEN_LINES)
                break;
            pass_next_record(&s, &at);
        }
        if (stop == AT_CLOSE)
            return (extent){at, false};
        is_open = stop == AT_TEXT_END;
    }
    if (by_outline) {
        at = start;
        outline found = outline_value(text, &at, false);
        if (found == OUTLINE_WHOLE)
            return (extent){at, false};
        is_open = found == OUTLINE_CUT_OFF;
    }

    bool is_plain_text = open == '[' && !alone && !records->in_array;
    size_t next = is_plain_text ? line_end(text, start) : next_record_line(text, start);
    size_t end = next < text.len && !is_plain_text ? end_before(text.ptr, next)
                                                   : before_white_space(text.ptr, next);
    if (records->in_array)
        end = trim_element(text, start, end);
    return (extent){end, is_open || next == text.len};
}

/* What is neither an object nor an array, in an array. */
static extent stray_element_extent(span text, size_t start) {
    bool closed;
    size_t at = text.ptr[start] == '"' ? string_end(text, start, &closed) : start + 1;
    while (at < text.len && !is_line_end(text.ptr[at]) && text.ptr[at] != ',' &&
           text.ptr[at] != ']' && text.ptr[at] != '{')
        at++;
    return (extent){MAX(end_before(text.ptr, at), start + 1), at == text.len};
}

static bool is_letter(uint8_t c) {
    return (uint8_t)(ascii_lower(c) - 'a') < 26;
}

/* Values and debris between records end at the next record. Anything else is a line of text, and
 * the objects in it are not records. */
static extent stray_extent(span text, size_t start) {
    size_t at = start;
    while (at < text.len && is_letter(text.ptr[at]))
        at++;
    if (at == text.len || text.ptr[at] != '{')
        at = start;
    while (at < text.len && !is_line_end(text.ptr[at])) {
        uint8_t c = text.ptr[at];
        if (c == '{')
            return (extent){MAX(end_before(text.ptr, at), start + 1), false};
        if (c <= ' ' || c == ',' || c == '}' || c == ']')
            at++;
        else if (outline_value(text, &at, true) != OUTLINE_WHOLE)
            break;
    }
    at = line_end(text, at);
    return (extent){before_white_space(text.ptr, at), at == text.len};
}

ALWAYS_INLINE extent record_extent(const record_text *records, size_t start) {
    span text = text_of(records);
    uint8_t first = text.ptr[start];
    if (first == '{' || first == '[') {
        record_scan s = scan_of_pair(first);
        size_t at = start + 1;
        if (scan_on(&s, text, &at) != AT_CLOSE)
            return multi_line_extent(records, start);
        if (first == '{' || records->in_array)
            return (extent){at, false};
    }
    return records->in_array ? stray_element_extent(text, start) : stray_extent(text, start);
}

size_t ISA(broken_record_end)(const record_text *records, size_t start) {
    return record_extent(records, start).end;
}

size_t ISA(whole_records_len)(const record_text *records) {
    size_t end = ISA(last_seam)(text_of(records)), start;
    if (end)
        return end;
    while ((start = next_record_start(records, end)) < records->len) {
        extent record = record_extent(records, start);
        if (record.is_open)
            break;
        end = record.end;
    }
    if (end)
        return end;
    /* The first record keeps its indentation, and a CR stays with the LF that may follow. */
    size_t width;
    end = indent_start(records->text, start, MAX_INDENT, &width);
    return end - (end > 0 && end == records->len && records->text[end - 1] == '\r');
}

/* Whether the text ends as a line of JSON Lines does. */
static bool ends_with_object_line(span text) {
    size_t end = before_white_space(text.ptr, text.len);
    return text.ptr[end - 1] == '}' && line_end(text, end) < text.len;
}

static bool is_unfinished(const record_text *records, size_t start, extent record) {
    if (!record.is_open)
        return false;
    span text = text_of(records);
    size_t at = start;
    bool is_cut_off = outline_value(text, &at, false) == OUTLINE_CUT_OFF;
    bool has_later_line = next_record_line(text, start) < text.len;
    /* After an element that is torn at a `[`, the rest of a closed array looks like its own. */
    if (records->in_array)
        return is_cut_off &&
               !(has_later_line && text.ptr[before_white_space(text.ptr, text.len) - 1] == ']');
    if (line_end(text, record.end) == text.len)
        return true;
    /* A later line that starts with `{` is an inner object, or a record after a torn one. */
    if (has_later_line)
        return is_cut_off && (opens_alone(text, start) || !ends_with_object_line(text));
    return opens_alone(text, start) || (is_cut_off && line_end(text, start) < record.end);
}

size_t ISA(finished_records_len)(const record_text *records) {
    span text = text_of(records);
    size_t width, start = ISA(last_seam)(text);
    while ((start = next_record_start(records, start)) < text.len) {
        extent record = record_extent(records, start);
        if (is_unfinished(records, start, record))
            return indent_start(text.ptr, start, MAX_INDENT, &width);
        start = record.end;
    }
    return text.len;
}

size_t ISA(long_record_begin)(const record_text *records, size_t start, record_scan *s) {
    span text = text_of(records);
    uint8_t first = text.ptr[start];
    if (first == 0) {
        /* The hole that truncating an open log leaves has no line end before the next record. */
        while (start < text.len && text.ptr[start] == 0)
            start++;
        return start;
    }
    if (first != '{' && first != '[') {
        *s = (record_scan){.close = records->in_array ? ',' : 0, .depth = 1};
        return 0;
    }
    *s = scan_of_pair(first);
    s->depth = 0;
    s->indent = record_indent(text.ptr, start);
    if (line_end(text, start) == text.len)
        return 0;

    size_t at = start;
    bool is_sound = outline_value(text, &at, false) == OUTLINE_CUT_OFF;
    /* In an array, the elements after one that is cut off at a `[` look like its own. */
    if (next_record_line(text, start) < text.len && (!is_sound || records->in_array))
        return record_extent(records, start).end;
    s->until = is_sound ? UNTIL_SEAM : UNTIL_NEXT_RECORD;
    if (!is_sound && !opens_alone(text, start))
        *s = (record_scan){.until = UNTIL_NEXT_RECORD, .depth = 1, .indent = s->indent};
    return 0;
}

bool ISA(long_record_scan)(record_scan *s, span text, size_t from, size_t *end) {
    for (;;) {
        scan_stop stop = scan(s, text, &from);
        if (stop == AT_TEXT_END)
            return false;
        if (stop == AT_LINE_END && s->open == '{') {
            *s = (record_scan){.until = UNTIL_NEXT_RECORD, .depth = 1, .indent = s->indent};
        } else if (stop == AT_NEXT_RECORD && s->until == UNTIL_SEAM && !is_seam(text.ptr, from)) {
            pass_next_record(s, &from);
        } else {
            bool is_bracket = stop == AT_CLOSE && s->close != ',';
            *end = is_bracket ? from : end_before(text.ptr, from);
            return true;
        }
    }
}
