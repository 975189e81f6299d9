#include "job/ddl/text_rows.h"

#include "base/memory.h"

typedef struct {
    batch_source base;
    field schema;
    batch rows;
    size_t count; /* not yet given out */
} text_rows;

static bool next(batch_source *base, const batch **out, error *err) {
    text_rows *t = (text_rows *)base;
    (void)err;
    *out = t->count ? &t->rows : NULL;
    if (t->count)
        batch_finish(&t->rows, t->count);
    t->count = 0;
    return true;
}

static void close_rows(batch_source *base) {
    text_rows *t = (text_rows *)base;
    batch_free(&t->rows);
    field_free(&t->schema);
    free(t);
}

batch_source *text_rows_new(const char *const *names) {
    text_rows *t = NEW(text_rows);
    t->base = (batch_source){&t->schema, next, close_rows};
    t->schema.kind = TYPE_STRUCT;
    for (; *names; names++)
        field_add(&t->schema, *names, TYPE_STRING);
    batch_init(&t->rows, &t->schema);
    return &t->base;
}

static void put(text_rows *t, size_t index, span value) {
    column *c = &t->rows.root.children[index];
    column_reserve(c, t->count + 1);
    COLUMN_PUT(c, t->count, span, arena_copy(&t->rows.text, value));
}

void text_rows_add(batch_source *rows, const char *const *values) {
    text_rows *t = (text_rows *)rows;
    for (size_t i = 0; i < t->schema.child_count; i++)
        put(t, i, span_of(values[i]));
    t->count++;
}

void text_rows_add_lines(batch_source *rows, span lines) {
    text_rows *t = (text_rows *)rows;
    for (size_t start = 0; start < lines.len; t->count++) {
        const uint8_t *feed = memchr(lines.ptr + start, '\n', lines.len - start);
        span line = span_between(lines.ptr + start, feed ? feed : lines.ptr + lines.len);
        put(t, 0, line);
        start += line.len + 1;
    }
}
