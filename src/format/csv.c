/* RFC 4180, in which NULL is nothing and the empty string is "". The spreadsheet variant adds a
 * byte-order mark, and an apostrophe before text that would otherwise run as a formula. */
#include "format/lines.h"

enum { QUOTE_ALWAYS = 1, QUOTE_IN_SPREADSHEET = 2 };

/* In many countries a spreadsheet divides cells at semicolons. */
static const uint8_t quoting[256] = {
    [','] = QUOTE_ALWAYS,  ['"'] = QUOTE_ALWAYS,         ['\r'] = QUOTE_ALWAYS,
    ['\n'] = QUOTE_ALWAYS, [';'] = QUOTE_IN_SPREADSHEET, ['\t'] = QUOTE_IN_SPREADSHEET,
};

static bool looks_like_formula(span text) {
    size_t i = 0;
    while (i < text.len && text.ptr[i] <= ' ')
        i++;
    return i < text.len && strchr("=+-@", text.ptr[i]);
}

static void add_cell(span text, bool is_text, bool for_spreadsheet, buf *out) {
    unsigned reasons = text.len ? 0 : QUOTE_ALWAYS;
    for (size_t i = 0; i < text.len; i++)
        reasons |= quoting[text.ptr[i]];
    bool is_guarded = for_spreadsheet && is_text && looks_like_formula(text);
    if (!is_guarded && !(for_spreadsheet ? reasons : reasons & QUOTE_ALWAYS)) {
        buf_add_span(out, text);
        return;
    }
    uint8_t *to = buf_reserve(out, 2 * text.len + 3);
    *to++ = '"';
    if (is_guarded)
        *to++ = '\'';
    for (size_t i = 0; i < text.len; i++) {
        *to++ = text.ptr[i];
        if (text.ptr[i] == '"')
            *to++ = '"';
    }
    *to++ = '"';
    out->len = (size_t)(to - out->ptr);
}

static void add_line(cursor *root, size_t row, bool for_spreadsheet, buf *scratch, buf *out) {
    for (size_t i = 0; i < root->type->child_count; i++) {
        cursor *c = &root->children[i];
        if (i)
            buf_add_byte(out, ',');
        if (cursor_is_null(c, row))
            continue;
        span text = cursor_take_text(c, row, scratch);
        /* A negative number is no formula, but -Infinity would be taken for one. */
        bool is_text = c->type->kind == TYPE_STRING || c->type->kind == TYPE_BINARY ||
                       !ascii_is_digit(text.ptr[text.len - 1]);
        add_cell(text, is_text, for_spreadsheet, out);
    }
    buf_add_span(out, SPAN("\r\n"));
}

static void add_names(const field *schema, bool for_spreadsheet, buf *out) {
    for (size_t i = 0; i < schema->child_count; i++) {
        if (i)
            buf_add_byte(out, ',');
        add_cell(span_of(schema->children[i].name), true, for_spreadsheet, out);
    }
    buf_add_span(out, SPAN("\r\n"));
}

static void csv_line(cursor *root, size_t row, buf *scratch, buf *out) {
    add_line(root, row, false, scratch, out);
}

static encoder *csv_encoder(const format_options *options) {
    return line_encoder_new(options, csv_line);
}

static void csv_header(const format_options *options, buf *out) {
    add_names(options->schema, false, out);
}

static void excel_line(cursor *root, size_t row, buf *scratch, buf *out) {
    add_line(root, row, true, scratch, out);
}

static encoder *excel_encoder(const format_options *options) {
    return line_encoder_new(options, excel_line);
}

static void excel_header(const format_options *options, buf *out) {
    buf_add_span(out, SPAN("\xef\xbb\xbf"));
    add_names(options->schema, true, out);
}

const format format_csv = {.name = "csv",
                           .extension = ".csv",
                           .new_encoder = csv_encoder,
                           .header = csv_header,
                           .footer = lines_footer};

const format format_excel = {.name = "excel",
                             .extension = ".csv",
                             .new_encoder = excel_encoder,
                             .header = excel_header,
                             .footer = lines_footer};
