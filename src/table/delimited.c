#include "table/delimited.h"

#include <inttypes.h>

#include "base/memory.h"
#include "store/text_stream.h"
#include "table/delimited_value.h"
#include "json/framing.h"
#include "json/utf8.h"

enum { BLOCK_BYTES = 256 * KIB, BATCH_ROWS = 2048 };

struct delimited {
    const table_storage *rules;
    const size_t *places;
    batch batch;
    span *cells; /* of the current line; as many as are wanted */
    size_t cell_count, cells_wanted;

    text_stream stream;
    bool is_open, has_ended;
    buf text;
    size_t used;
    uint64_t lines; /* before the current one */
};

delimited *delimited_new(const table_storage *rules, const field *schema, const size_t *places) {
    delimited *d = NEW(delimited);
    *d = (delimited){rules, places};
    batch_init(&d->batch, schema);
    for (size_t i = 0; i < schema->child_count; i++)
        d->cells_wanted = MAX(d->cells_wanted, places[i] + 1);
    d->cells = NEW_ARRAY(span, d->cells_wanted);
    return d;
}

void delimited_free(delimited *d) {
    if (!d)
        return;
    text_stream_close(&d->stream);
    batch_free(&d->batch);
    buf_free(&d->text);
    free(d->cells);
    free(d);
}

/* Keeps the unfinished line. Reading as much again keeps the time for a long one linear. */
static bool read_more(delimited *d, error *err) {
    size_t kept = d->text.len - d->used, wanted = MAX(kept, (size_t)BLOCK_BYTES), got = 0;
    if (kept > MAX_RECORD_BYTES)
        return fail(err, ERR_INPUT, "%s line %" PRIu64 ": " OVERSIZE_REASON, d->stream.name,
                    d->lines + 1);
    if (kept)
        memmove(d->text.ptr, d->text.ptr + d->used, kept);
    d->text.len = kept;
    d->used = 0;
    bool ok = text_stream_read(&d->stream, buf_reserve(&d->text, wanted), wanted, &got, err);
    d->text.len += got;
    d->has_ended = got < wanted;
    return ok;
}

bool delimited_start(delimited *d, const input *in, error *err) {
    text_stream_close(&d->stream);
    d->stream = (text_stream){0};
    d->text.len = d->used = d->lines = 0;
    d->is_open = text_stream_open(&d->stream, in, NULL, 0, in->size, err) && read_more(d, err);
    if (span_starts_with(buf_span(&d->text), BYTE_ORDER_MARK))
        d->used = BYTE_ORDER_MARK.len;
    return d->is_open;
}

/* Looks in short steps, since a file may have only one of the two line ends. */
static const uint8_t *find_line_end(const uint8_t *p, const uint8_t *end) {
    for (size_t step; p < end; p += step) {
        step = MIN((size_t)(end - p), KIB);
        const uint8_t *feed = memchr(p, '\n', step);
        const uint8_t *ret = memchr(p, '\r', feed ? (size_t)(feed - p) : step);
        if (ret || feed)
            return ret ? ret : feed;
    }
    return end;
}

static void split_plain(delimited *d, span line) {
    const table_storage *r = d->rules;
    for (; line.ptr && d->cell_count < d->cells_wanted; d->cell_count++) {
        bool takes_rest = r->last_takes_rest && d->cell_count + 1 == r->columns.child_count;
        d->cells[d->cell_count] = takes_rest ? line : delimited_take(r, &line, 0);
    }
}

/* Whether the byte at `p` only says that the next stands for itself. */
static bool escapes_next(const table_storage *r, const uint8_t *p, const uint8_t *end,
                         bool in_quotes) {
    return p + 1 < end && ((*p == r->escape && (p[1] == r->quote || p[1] == r->escape)) ||
                           (in_quotes && *p == r->quote && p[1] == r->quote));
}

/* Gives the end of the cell at `p`, or NULL if its quotes stay open. With `out`, writes its text.
 */
static const uint8_t *pass_cell(const table_storage *r, const uint8_t *p, const uint8_t *end,
                                uint8_t *out, size_t *len) {
    const uint8_t *first = p;
    while (first < end && *first == ' ' && r->separators[0] != ' ')
        first++;
    bool in_quotes = first < end && *first == r->quote;
    *len = 0;
    for (p = in_quotes ? first + 1 : p; p < end; p++) {
        if (escapes_next(r, p, end, in_quotes)) {
            p++;
        } else if (in_quotes && *p == r->quote) {
            in_quotes = false;
            continue;
        } else if (!in_quotes && (*p == r->separators[0] || is_line_end(*p))) {
            break;
        }
        if (out)
            out[*len] = *p;
        ++*len;
    }
    return in_quotes ? NULL : p;
}

/* Gives the end of the line, or NULL if the text ends inside quotes. */
static const uint8_t *split_quoted(delimited *d, const uint8_t *p, const uint8_t *end) {
    for (;;) {
        size_t len;
        const uint8_t *after = pass_cell(d->rules, p, end, NULL, &len);
        if (after && d->cell_count < d->cells_wanted) {
            span cell = span_between(p, after);
            if (len != cell.len) {
                pass_cell(d->rules, p, end, arena_reserve(&d->batch.text, len), &len);
                cell = arena_commit(&d->batch.text, len);
            }
            d->cells[d->cell_count++] = cell;
        }
        if (!after || after == end || is_line_end(*after))
            return after;
        p = after + 1;
    }
}

/* Splits the next line into cells, and moves past it. False if it is not all there. */
static bool take_line(delimited *d, span *line) {
    const uint8_t *start = d->text.ptr + d->used, *end = d->text.ptr + d->text.len;
    bool has_quotes = d->rules->kind == STORAGE_CSV && d->lines >= d->rules->header_lines;
    d->cell_count = 0;
    const uint8_t *stop = has_quotes ? split_quoted(d, start, end) : find_line_end(start, end);
    if (start == end || !stop || (end - stop < 2 && !d->has_ended))
        return false;
    *line = span_between(start, stop);
    if (!has_quotes)
        split_plain(d, *line);
    d->used += line->len + (stop < end) + (end - stop >= 2 && *stop == '\r' && stop[1] == '\n');
    return true;
}

static bool store_row(delimited *d, span line, size_t row, error *err) {
    if (!ISA_CALL(utf8_is_valid)(line))
        return fail(err, ERR_INPUT, "it is not UTF-8 text, plain or in gzip or zstd");
    column *root = &d->batch.root;
    column_reserve(root, row + 1);
    for (size_t i = 0; i < root->type->child_count; i++) {
        if (d->places[i] >= d->cell_count)
            continue;
        span cell = d->cells[d->places[i]];
        column *c = &root->children[i];
        if (d->rules->kind == STORAGE_DELIMITED)
            delimited_store(d->rules, c, row, cell, 1, &d->batch.text);
        else if (!csv_store(d->rules, c, row, cell, &d->batch.text))
            return fail(err, ERR_INPUT, "the value for %s is not of that column's type",
                        c->type->name);
    }
    return true;
}

/* With one column, a blank line is a value. */
static bool is_row(const delimited *d, span line) {
    const table_storage *r = d->rules;
    size_t spaces = 0;
    while (spaces < line.len && line.ptr[spaces] == ' ' && r->separators[0] != ' ')
        spaces++;
    return d->lines >= r->header_lines && (spaces < line.len || r->columns.child_count == 1);
}

static bool fill_batch(delimited *d, size_t *rows, error *err) {
    for (span line; *rows < BATCH_ROWS && take_line(d, &line);) {
        if (is_row(d, line) && !store_row(d, line, (*rows)++, err))
            return wrap(err, "%s line %" PRIu64, d->stream.name, d->lines + 1);
        d->lines += 1 + (d->rules->kind == STORAGE_CSV ? ISA_CALL(count_lines)(line) : 0);
    }
    return true;
}

bool delimited_next(delimited *d, const batch **out, error *err) {
    *out = NULL;
    while (d->is_open) {
        size_t rows = 0;
        batch_clear(&d->batch);
        bool ok = fill_batch(d, &rows, err);
        batch_finish(&d->batch, rows);
        if (!ok || rows) {
            *out = &d->batch;
            return ok;
        }
        if (d->has_ended && d->used < d->text.len)
            return fail(err, ERR_INPUT, "%s line %" PRIu64 ": a quote is never closed",
                        d->stream.name, d->lines + 1);
        d->is_open = !d->has_ended;
        if (d->is_open && !read_more(d, err))
            return false;
    }
    return true;
}
