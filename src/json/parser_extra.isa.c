/* _extra: a second walk over a record that has misfits, which copies them and the keys that lead
 * to them. Clean records never pay for it. */
#include <stdlib.h>

#include "json/cursor.h"
#include "json/parser_state.h"

typedef struct {
    parser *parser;
    const uint8_t *const *next, *const *end; /* the misfits still to copy, in order */
    buf *out, *path;
} extra_walk;

static void add_key(extra_walk *w, const json_cursor *c) {
    if (!c->key.ptr) {
        buf_printf(w->out, "\"%zu\":", c->index);
        buf_add_text(w->path, "[]");
        return;
    }
    buf_add(w->out, c->key.ptr - 1, c->key.len + 2);
    buf_add_byte(w->out, ':');
    if (w->path->len)
        buf_add_byte(w->path, '.');
    buf_add_span(w->path, c->has_escapes ? parser_unescape_key(w->parser, c->key) : c->key);
}

/* Appends `"key":value,` for each member that is, or holds, a misfit. */
static void copy_misfits(extra_walk *w, const uint8_t *container) {
    json_cursor c = cursor_open(container);
    while (w->next < w->end && cursor_next(&c)) {
        const uint8_t *value = c.value;
        c.value = skip_value(value, 0);
        if (*w->next >= c.value)
            continue;
        size_t path_len = w->path->len;
        add_key(w, &c);
        if (*w->next <= value) {
            buf_add_span(w->out, span_between(value, c.value));
            parser_totals_count(&w->parser->totals, buf_span(w->path), 1);
        } else {
            buf_add_byte(w->out, '{');
            copy_misfits(w, value);
            w->out->ptr[w->out->len - 1] = '}';
        }
        buf_add_byte(w->out, ',');
        w->path->len = path_len;
        while (w->next < w->end && *w->next < c.value)
            w->next++;
    }
}

static int by_address(const void *a, const void *b) {
    const uint8_t *left = *(const uint8_t *const *)a, *right = *(const uint8_t *const *)b;
    return (left > right) - (left < right);
}

void ISA(fill_extra)(parser *ps, const uint8_t *record, size_t row) {
    if ((ps->options.serde.kind || ps->options.is_verbatim) && !ps->options.keeps_dropped_keys) {
        ps->computed_misfits.len = 0;
        return;
    }
    /* Only repeated keys and taps note their misfits out of order. */
    for (size_t i = 1; i < ps->misfit_count; i++)
        if (ps->misfits[i] < ps->misfits[i - 1])
            qsort(ps->misfits, ps->misfit_count, sizeof *ps->misfits, by_address);
    buf *out = &ps->extra_text;
    out->len = 0;
    buf_add_byte(out, '{');
    if (ps->misfit_count)
        copy_misfits(
            &(extra_walk){ps, ps->misfits, ps->misfits + ps->misfit_count, out, &ps->extra_path},
            record);
    buf_add_span(out, buf_span(&ps->computed_misfits));
    ps->computed_misfits.len = 0;
    out->ptr[out->len - 1] = '}';
    json_mend_surrogates(out->ptr, out->len, &ps->totals.half_pairs);
    COLUMN_PUT(ps->extra, row, span, arena_copy(&ps->batch.text, buf_span(out)));
}
