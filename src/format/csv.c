/* RFC 4180, in which NULL is nothing and the empty string is "". The spreadsheet variant adds a
 * byte-order mark, and an apostrophe before text that would otherwise run as a formula. In a
 * table, so does such text that already has apostrophes before it: a reader then takes one off. */
#include "format/lines.h"

enum { QUOTE_ALWAYS = 1, QUOTE_IN_SPREADSHEET = 2 };

/* In many countries a spreadsheet divides cells at semicolons. */
static const uint8_t quoting[256] = {
    ['"'] = QUOTE_ALWAYS,         ['\r'] = QUOTE_ALWAYS,        ['\n'] = QUOTE_ALWAYS,
    [';'] = QUOTE_IN_SPREADSHEET, [','] = QUOTE_IN_SPREADSHEET, ['\t'] = QUOTE_IN_SPREADSHEET,
};

typedef struct {
    uint8_t delimiter;
    bool for_spreadsheet;
    csv_style style;
} dialect;

static dialect dialect_of(const format_options *options, bool for_spreadsheet) {
    return (dialect){options->csv.delimiter ? options->csv.delimiter : ',', for_spreadsheet,
                     options->csv};
}

static bool looks_like_formula(span text, dialect d) {
    size_t i = 0;
    while (d.style.for_table && i < text.len && text.ptr[i] == '\'')
        i++;
    while (i < text.len && text.ptr[i] <= ' ')
        i++;
    return i < text.len && strchr("=+-@", text.ptr[i]);
}

static void add_cell(span text, bool is_text, dialect d, buf *out) {
    /* To PostgreSQL a line of just `\.` ends the data. */
    unsigned reasons = text.len && !span_equal(text, SPAN("\\.")) ? 0 : QUOTE_ALWAYS;
    for (size_t i = 0; i < text.len; i++)
        reasons |= quoting[text.ptr[i]] | (text.ptr[i] == d.delimiter ? QUOTE_ALWAYS : 0);
    bool is_guarded = d.for_spreadsheet && is_text && looks_like_formula(text, d);
    if (!is_guarded && !(d.for_spreadsheet ? reasons : reasons & QUOTE_ALWAYS)) {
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

static void add_line(cursor *root, size_t row, dialect d, buf *scratch, buf *out) {
    size_t count = root->type->child_count;
    /* Readers pass over an empty line, and no real _extra is the empty string. */
    if (d.style.for_table && count == 1 && cursor_is_null(root->children, row))
        add_cell(SPAN(""), true, d, out);
    for (size_t i = 0; i < count; i++) {
        cursor *c = &root->children[csv_column_at(d.style, i, count)];
        if (i)
            buf_add_byte(out, d.delimiter);
        if (cursor_is_null(c, row))
            continue;
        span text = cursor_take_text(c, row, scratch);
        /* Numbers and booleans have nothing to quote but an unusual delimiter. */
        bool is_plain = c->type->kind >= TYPE_BOOLEAN && c->type->kind <= TYPE_DECIMAL;
        if (is_plain && d.delimiter == ',' && !d.for_spreadsheet) {
            buf_add_span(out, text);
            continue;
        }
        /* A negative number is no formula, but -Infinity would be taken for one. */
        bool is_text = c->type->kind == TYPE_STRING || c->type->kind == TYPE_BINARY ||
                       !ascii_is_digit(text.ptr[text.len - 1]);
        add_cell(text, is_text, d, out);
    }
    buf_add_span(out, SPAN("\r\n"));
}

static void add_header(const format_options *options, bool for_spreadsheet, buf *out) {
    const field *schema = options->schema;
    dialect d = dialect_of(options, for_spreadsheet);
    buf text = {0};
    if (for_spreadsheet)
        buf_add_span(&text, SPAN("\xef\xbb\xbf"));
    for (size_t i = 0; !options->csv.omits_header && i < schema->child_count; i++) {
        add_cell(span_of(schema->children[csv_column_at(d.style, i, schema->child_count)].name),
                 true, d, &text);
        buf_add_span(&text, i + 1 < schema->child_count ? (span){&d.delimiter, 1} : SPAN("\r\n"));
    }
    lines_add_header(options, buf_span(&text), out);
    buf_free(&text);
}

static void csv_line(const format_options *options, cursor *root, size_t row, buf *scratch,
                     buf *out) {
    add_line(root, row, dialect_of(options, false), scratch, out);
}

static encoder *csv_encoder(const format_options *options) {
    return line_encoder_new(options, csv_line);
}

static void csv_header(const format_options *options, buf *out) {
    add_header(options, false, out);
}

static void excel_line(const format_options *options, cursor *root, size_t row, buf *scratch,
                       buf *out) {
    add_line(root, row, dialect_of(options, true), scratch, out);
}

static encoder *excel_encoder(const format_options *options) {
    return line_encoder_new(options, excel_line);
}

static void excel_header(const format_options *options, buf *out) {
    add_header(options, true, out);
}

const format format_csv = {.name = "csv",
                           .extension = ".csv",
                           .is_text = true,
                           .has_fixed_columns = true,
                           .is_flat = true,
                           .new_encoder = csv_encoder,
                           .header = csv_header,
                           .footer = lines_footer};

const format format_excel = {.name = "excel",
                             .extension = ".csv",
                             .is_text = true,
                             .has_fixed_columns = true,
                             .is_flat = true,
                             .new_encoder = excel_encoder,
                             .header = excel_header,
                             .footer = lines_footer};
