#include "format/display.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/terminal.h"
#include "base/units.h"
#include "format/value_text.h"

enum {
    TERMINAL_ROWS = 200,
    MEASURED_ROWS = 10000, /* the rows after these keep their widths, so that memory is bounded */
    WIDEST_PADDING = 256,  /* so that one long value does not swell every line */
    NARROWEST_CUT = 12,
    GAP = 2,
};

static bool flush(buf *text, int fd, error *err) {
    span bytes = buf_span(text);
    text->len = 0;
    return stream_write(fd, bytes, err);
}

bool display_lines(batch_source *rows, const format *as, csv_style csv, int fd, error *err) {
    format_options options = {.schema = rows->schema, .csv = csv};
    encoder *e = as->new_encoder(&options);
    buf header = {0}, shown = {0};
    as->header(&options, &header);
    bool is_terminal = isatty(fd);
    const batch *b = NULL;
    bool ok = rows->next(rows, &b, err);
    /* The header waits for the first rows, so that a query that fails at once prints nothing. */
    for (span text = buf_span(&header); ok; ok = rows->next(rows, &b, err)) {
        if (b)
            e->add(e, b);
        span parts[] = {text, e->take(e).parts[0]};
        for (size_t i = 0; ok && i < COUNT(parts); i++) {
            if (is_terminal)
                terminal_escape_lines(parts[i], &shown);
            ok = is_terminal ? flush(&shown, fd, err) : stream_write(fd, parts[i], err);
        }
        if (!ok || !b)
            break;
        text.len = 0;
    }
    buf_free(&header);
    buf_free(&shown);
    e->free(e);
    return ok;
}

typedef struct {
    const field *schema;
    int fd;
    bool is_terminal;
    span *cells; /* of the rows not written yet, the names first */
    size_t cell_count;
    arena cell_text;
    size_t *widths; /* NULL until the first rows are written */
    bool has_cut_values;
    buf scratch, out;
} table;

static void add_cell(table *t, span text) {
    *PUSH(t->cells, t->cell_count) = arena_copy(&t->cell_text, text);
}

static size_t line_width(const table *t, size_t widest) {
    size_t total = 0;
    for (size_t i = 0; i < t->schema->child_count; i++)
        total += MIN(t->widths[i], widest) + GAP;
    return total - GAP;
}

/* Numbers, times and names stay whole, even if lines then wrap. */
static bool may_cut(const table *t, size_t index) {
    type_kind kind = t->schema->children[index].kind;
    return t->is_terminal && (kind == TYPE_STRING || kind == TYPE_BINARY || type_is_nested(kind));
}

static size_t width_of(table *t, span text) {
    t->scratch.len = 0;
    return terminal_escape(text, SIZE_MAX, &t->scratch);
}

static void measure(table *t) {
    size_t columns = t->schema->child_count, widest = WIDEST_PADDING;
    t->widths = NEW_ARRAY(size_t, columns);
    for (size_t i = 0; i < t->cell_count; i++) {
        size_t width = width_of(t, t->cells[i]);
        t->widths[i % columns] = MAX(t->widths[i % columns], MIN(width, widest));
    }
    size_t room = terminal_columns(t->fd);
    while (widest > NARROWEST_CUT && line_width(t, widest) > room)
        widest--;
    for (size_t i = 0; i < columns; i++) {
        size_t least = width_of(t, t->cells[i]);
        if (may_cut(t, i))
            t->widths[i] = MIN(t->widths[i], MAX(widest, least));
    }
}

static void add_repeated(buf *out, char c, size_t count) {
    memset(buf_reserve(out, count), c, count);
    out->len += count;
}

static void add_line(table *t, const span *cells) {
    for (size_t i = 0; i < t->schema->child_count; i++) {
        size_t width = width_of(t, cells[i]);
        if (may_cut(t, i) && width > t->widths[i]) {
            t->scratch.len = 0;
            width = terminal_escape(cells[i], t->widths[i], &t->scratch);
            t->has_cut_values = true;
        }
        size_t padding = t->widths[i] - MIN(width, t->widths[i]);
        type_kind kind = t->schema->children[i].kind;
        bool is_number = kind >= TYPE_TINYINT && kind <= TYPE_DECIMAL;
        add_repeated(&t->out, ' ', is_number ? padding : 0);
        buf_add_span(&t->out, buf_span(&t->scratch));
        if (i + 1 < t->schema->child_count)
            add_repeated(&t->out, ' ', GAP + (is_number ? 0 : padding));
    }
    buf_add_byte(&t->out, '\n');
}

static bool write_rows(table *t, error *err) {
    size_t columns = t->schema->child_count, first = 0;
    if (!t->widths) {
        measure(t);
        add_line(t, t->cells);
        for (; first < columns; first++) {
            add_repeated(&t->out, ' ', first ? GAP : 0);
            add_repeated(&t->out, '-', t->widths[first]);
        }
        buf_add_byte(&t->out, '\n');
    }
    for (size_t i = first; i < t->cell_count; i += columns)
        add_line(t, &t->cells[i]);
    t->cell_count = 0;
    arena_reset(&t->cell_text);
    return flush(&t->out, t->fd, err);
}

static bool write_closing_line(table *t, uint64_t rows, error *err) {
    buf_printf(&t->out, "(%s row%s", count_text(rows).text, plural(rows));
    if (rows > TERMINAL_ROWS)
        buf_printf(&t->out, ", of which the first %d are shown", TERMINAL_ROWS);
    if (t->has_cut_values)
        buf_add_text(&t->out, "; long values are cut");
    if (t->has_cut_values || rows > TERMINAL_ROWS)
        buf_add_text(&t->out, ": a pipe or --format shows everything");
    buf_add_text(&t->out, ")\n");
    return flush(&t->out, t->fd, err);
}

bool display_table(batch_source *rows, int fd, error *err) {
    table t = {.schema = rows->schema, .fd = fd, .is_terminal = isatty(fd)};
    size_t columns = t.schema->child_count;
    for (size_t i = 0; i < columns; i++)
        add_cell(&t, span_of(t.schema->children[i].name));
    cursor root;
    cursor_init(&root, t.schema);
    uint64_t seen = 0, limit = t.is_terminal ? TERMINAL_ROWS : UINT64_MAX;
    const batch *b = NULL;
    bool ok = rows->next(rows, &b, err);
    while (ok && b) {
        cursor_start(&root, b);
        for (size_t row = 0; row < b->rows && seen + row < limit; row++)
            for (cursor *c = root.children; c < root.children + columns; c++)
                add_cell(&t, cursor_is_null(c, row) ? SPAN("NULL")
                                                    : cursor_take_text(c, row, &t.scratch));
        seen += b->rows;
        ok = (seen < MEASURED_ROWS || write_rows(&t, err)) && rows->next(rows, &b, err);
    }
    ok = ok && write_rows(&t, err) && (!t.is_terminal || write_closing_line(&t, seen, err));
    cursor_free(&root);
    free(t.cells);
    free(t.widths);
    arena_free(&t.cell_text);
    buf_free(&t.scratch);
    buf_free(&t.out);
    return ok;
}

bool display_paragraphs(batch_source *rows, int fd, error *err) {
    buf text = {0};
    const batch *b = NULL;
    bool ok;
    while ((ok = rows->next(rows, &b, err)) && b) {
        const column *last = &b->root.children[rows->schema->child_count - 1];
        for (size_t i = 0; i < last->count; i++) {
            terminal_escape_lines(((const span *)last->values)[i], &text);
            buf_add_byte(&text, '\n');
        }
    }
    ok = ok && flush(&text, fd, err);
    buf_free(&text);
    return ok;
}
