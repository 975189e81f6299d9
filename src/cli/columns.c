#include "cli/columns.h"

#include "base/memory.h"
#include "base/terminal.h"

typedef struct column_cell {
    const char *text;
    size_t width;
} column_cell;

void columns_add_cut(text_columns *c, span text, size_t max_width) {
    buf escaped = {0};
    size_t width = terminal_escape(text, max_width, &escaped);
    const char *kept = arena_text(&c->text, buf_span(&escaped));
    *PUSH(c->cells, c->cell_count) = (column_cell){kept, width};
    buf_free(&escaped);
}

void columns_add(text_columns *c, const char *text) {
    columns_add_cut(c, span_of(text), SIZE_MAX);
}

static void add_cell(const text_columns *c, size_t index, column_cell cell, size_t width,
                     buf *out) {
    bool is_last = index == c->count - 1, is_figure = c->headings[index].is_figure;
    int room = (int)(width - cell.width);
    buf_printf(out, "%*s%s%*s%s", is_figure ? room : 0, "", cell.text,
               is_figure || is_last ? 0 : room, "", is_last ? "\n" : "  ");
}

void columns_finish(text_columns *c, buf *out) {
    size_t *widths = NEW_ARRAY(size_t, c->count);
    for (size_t i = 0; i < c->count; i++) {
        column_cell title = {c->headings[i].title, strlen(c->headings[i].title)};
        widths[i] = title.width;
        for (size_t at = i; at < c->cell_count; at += c->count)
            widths[i] = MAX(widths[i], c->cells[at].width);
        add_cell(c, i, title, widths[i], out);
    }
    for (size_t row = 0; row < c->cell_count; row += c->count)
        for (size_t i = 0; i < c->count; i++)
            add_cell(c, i, c->cells[row + i], widths[i], out);
    free(widths);
    free(c->cells);
    arena_free(&c->text);
}
