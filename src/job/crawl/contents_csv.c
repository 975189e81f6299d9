/* DuckDB finds a CSV file's dialect and types, from a plain local copy of all of it. */
#include "base/memory.h"
#include "job/crawl/contents.h"
#include "query/sql_text.h"
#include "query/statement.h"
#include "schema/merge.h"
#include "schema/naming.h"
#include "store/text_stream.h"
#include "json/framing.h"

#define COPY_BYTES MIB
enum { MAX_TITLE_LINES = 20 };

/* Makes every line end one LF and takes out blank lines, since DuckDB refuses mixed line ends and
 * takes spaces for a value. Spaces that start a line go too: only the cells' types matter here. */
static span tidy_lines(uint8_t *bytes, size_t len, bool *is_mid_line) {
    size_t kept = 0;
    for (size_t i = 0; i < len; i++) {
        bool ends = is_line_end(bytes[i]);
        if (*is_mid_line || !(ends || bytes[i] == ' ')) {
            bytes[kept++] = ends ? '\n' : bytes[i];
            *is_mid_line = !ends;
        }
    }
    return (span){bytes, kept};
}

/* What the first line of a file is like. */
typedef struct {
    bool is_blank;
    size_t title_lines; /* at the start; they are only that if a table follows */
    bool has_text;      /* it, or any after it */
    bool is_alone;      /* the file has at most one line of text */
} first_line;

#define DELIMITERS ",;|\t"

/* Takes a line, and its end. */
static span take_line(span *rest) {
    size_t len = 0, end;
    while (len < rest->len && !is_line_end(rest->ptr[len]))
        len++;
    for (end = len; end < rest->len && is_line_end(rest->ptr[end]);)
        end++;
    span line = {rest->ptr, len};
    *rest = (span){rest->ptr + end, rest->len - end};
    return line;
}

typedef struct {
    size_t all, filled;
} cell_count;

static cell_count count_cells(span line) {
    cell_count cells = {1};
    bool is_filled = false;
    for (size_t i = 0; i < line.len; i++) {
        bool divides = strchr(DELIMITERS, line.ptr[i]);
        cells.all += divides;
        cells.filled += !divides && !is_filled && line.ptr[i] != ' ';
        is_filled = !divides && (is_filled || line.ptr[i] != ' ');
    }
    return cells;
}

/* Excel's hint, or a comment. `#id,name` is a header. */
static bool is_remark(span line) {
    return span_starts_with(line, SPAN("sep=")) || span_starts_with(line, SPAN("# "));
}

static first_line look_at_first_line(span text) {
    size_t start = span_starts_with(text, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.len : 0;
    span rest = {text.ptr + start, text.len - start}, line = take_line(&rest), after = rest;
    cell_count first = count_cells(line), second = count_cells(take_line(&after));
    first_line found = {.is_blank = first.all == 1 && !first.filled};
    /* A spreadsheet pads its title to the width of the table. */
    bool is_padded = first.all > 1 && first.filled == 1 &&
                     !strchr(DELIMITERS "0123456789", *line.ptr) && second.filled == first.all;
    for (bool is_title = first.all == 1 || is_padded || is_remark(line);
         is_title && rest.len && found.title_lines < MAX_TITLE_LINES; found.title_lines++) {
        line = take_line(&rest);
        is_title = count_cells(line).all == 1 || is_remark(line);
    }
    return found;
}

static bool copy_text(const input *in, const char *path, first_line *first, error *err) {
    text_stream text = {0};
    file copy = {0};
    uint8_t *bytes = allocate(COPY_BYTES);
    bool ok = text_stream_open(&text, in, NULL, 0, in->size, err) &&
              file_open(&copy, path, O_WRONLY | O_CREAT | O_TRUNC, err);
    bool is_mid_line = false;
    for (size_t got = COPY_BYTES, offset = 0, read = 0; ok && got == COPY_BYTES; read += got) {
        if (!(ok = interrupt_check(err) && text_stream_read(&text, bytes, COPY_BYTES, &got, err)))
            break;
        if (!read)
            *first = look_at_first_line((span){bytes, got});
        span tidy = tidy_lines(bytes, got, &is_mid_line);
        ok = file_write(&copy, tidy, offset, err);
        offset += tidy.len;
        first->has_text = offset;
        first->is_alone =
            !read && got < COPY_BYTES && (!offset || !memchr(bytes, '\n', offset - 1));
    }
    free(bytes);
    file_close(&copy);
    text_stream_close(&text);
    return ok;
}

enum { NAME, IS_INTEGER, IS_REAL, DELIMITER, HAS_HEADER, HAS_QUOTES };

static statement *sniff(database *db, const contents *known, const char *path, error *err) {
    buf sql = {0};
    buf_add_text(&sql, "SELECT c.name, c.type = 'BIGINT', c.type = 'DOUBLE', Delimiter, HasHeader, "
                       "Quote = '\"' FROM (SELECT unnest(Columns) AS c, * FROM sniff_csv(");
    sql_add_string(&sql, path);
    if (known->csv.delimiter) {
        buf_printf(&sql, ", header = %d, delim = ", !known->csv.omits_header);
        sql_add_string(&sql, (char[]){(char)known->csv.delimiter, 0});
    }
    buf_add_text(&sql, ", skip = 0, comment = '', sample_size = -1, null_padding = true, "
                       "auto_type_candidates = ['BIGINT', 'DOUBLE', 'VARCHAR']))");
    statement *s = statement_start(db, buf_text(&sql), RESULT_FOR_TEXT, NULL, err);
    buf_free(&sql);
    return s;
}

static bool flag_at(const batch *b, size_t index, size_t row) {
    return ((const uint8_t *)b->root.children[index].values)[row];
}

/* CSV is read by position, so a column keeps its first name. */
static void add_column(contents *c, const batch *b, size_t row, size_t position) {
    field found = {.kind = flag_at(b, IS_INTEGER, row) ? TYPE_BIGINT
                           : flag_at(b, IS_REAL, row)  ? TYPE_DOUBLE
                                                       : TYPE_STRING};
    if (position < c->schema.child_count) {
        schema_unite(&c->schema.children[position], &found);
        return;
    }
    found.key = c->csv.omits_header
                    ? text_format("col%zu", position)
                    : text_from_span(((const span *)b->root.children[NAME].values)[row]);
    found.key_len = strlen(found.key);
    *PUSH(c->schema.children, c->schema.child_count) = found;
    fields_name_by_keys(&c->schema, position, false, true);
}

/* A title would be taken for the header of one column, and a blank line skipped in its place. */
static bool check_start(const contents *c, database *db, const char *path, first_line first,
                        error *err) {
    bool is_misplaced = first.is_blank && !c->csv.omits_header, ok = true;
    if (first.title_lines && !first.is_blank) {
        buf sql = {0};
        buf_add_text(&sql, "SELECT Delimiter FROM sniff_csv(");
        sql_add_string(&sql, path);
        buf_printf(&sql, ", skip = %zu, comment = '', ignore_errors = true) WHERE len(Columns) > 1",
                   first.title_lines);
        name_table found = {0};
        ok = statement_read_texts(db, buf_text(&sql), &found, err);
        is_misplaced = found.count;
        names_free(&found);
        buf_free(&sql);
    }
    return ok && (!is_misplaced ||
                  fail(err, ERR_INPUT,
                       "line 1 is blank or a title, and not the header or a row: remove it, crawl "
                       "with --raw, or use CREATE EXTERNAL TABLE with skip.header.line.count"));
}

static bool add_file(contents *c, database *db, const char *path, error *err) {
    statement *s = sniff(db, c, path, err);
    const batch *b = NULL;
    bool ok = s;
    for (size_t position = 0; ok && (ok = s->rows.next(&s->rows, &b, err)) && b;) {
        c->csv.delimiter = *((const span *)b->root.children[DELIMITER].values)->ptr;
        c->csv.omits_header = !flag_at(b, HAS_HEADER, 0);
        c->has_quotes |= flag_at(b, HAS_QUOTES, 0);
        for (size_t row = 0; row < b->rows; row++)
            add_column(c, b, row, position++);
    }
    if (s)
        s->rows.close(&s->rows);
    return ok;
}

bool contents_add_csv(contents *c, const input_list *files, size_t memory, error *err) {
    database db;
    bool ok = database_open(&db, (database_limits){.memory = memory}, err);
    char *path = ok ? text_format("%s/copy.csv", db.spill.folder.path) : NULL;
    /* A header alone would make every column a string, so such files wait for the others. */
    bool *waits = NEW_ARRAY(bool, files->count);
    for (size_t turn = 0; ok && turn < 2 * files->count; turn++) {
        size_t i = turn % files->count;
        bool is_late = turn >= files->count;
        if (is_late && (!waits[i] || (c->schema.child_count && !c->csv.omits_header)))
            continue;
        first_line first = {0};
        ok = copy_text(&files->items[i], path, &first, err);
        waits[i] = first.is_alone && !is_late;
        if (ok && first.has_text && !waits[i] &&
            !(add_file(c, &db, path, err) && check_start(c, &db, path, first, err)))
            ok = wrap(err, "cannot read %s as CSV", files->items[i].path);
    }
    free(waits);
    field_forget_keys(&c->schema);
    free(path);
    database_close(&db);
    return ok;
}
