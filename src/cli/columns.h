/* columns.h: rows of text, lined up in columns for people. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

typedef struct {
    const char *title;
    bool is_figure; /* so it is lined up on the right */
} heading;

/* Set the first two, and zero the rest. */
typedef struct {
    const heading *headings;
    size_t count;
    struct column_cell *cells;
    size_t cell_count;
    arena text;
} text_columns;

/* Adds the next cell, row by row. It is escaped for a terminal, and cut short past `max_width`. */
void columns_add_cut(text_columns *c, span text, size_t max_width);
void columns_add(text_columns *c, const char *text);

/* Appends the headings and the rows, and frees the cells. */
void columns_finish(text_columns *c, buf *out);
