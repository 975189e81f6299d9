/* A thread writes a task's worth of rows as text, and parses that while the next thread reads on.
 */
#include "convert/row_source.h"

#include "base/memory.h"
#include "base/threads.h"
#include "format/value_text.h"
#include "json/escape.h"
#include "json/framing.h"

#define PIECE_BYTES (256 * KIB)

/* Some whole lines. In the spool, each is followed by its text. */
typedef struct {
    uint64_t input, offset, line, len;
} stretch;

typedef struct {
    source base;
    row_inputs *inputs;
    const char *scratch_folder;
    size_t memory_per_thread;
    atomic_uint_fast64_t text_read;

    pthread_mutex_t lock; /* over the rest */
    size_t task_bytes;
    uint64_t next_task;
    bool has_failed;
    stretch next;       /* where the inputs have been read to */
    batch_source *rows; /* of next.input, or NULL */
    cursor cursor;
    size_t row, row_count; /* of its batch */
    bool must_spool;
    file spool;
    uint64_t spooled, replayed;
} row_source;

typedef struct {
    source_reader base;
    row_source *source;
    buf text;
    stretch *stretches;
    size_t stretch_count, next_stretch, next_offset;
    piece current;
    uint64_t line;
    size_t counted; /* bytes of the current piece, which `line` has moved past */
    file oversize;
} row_reader;

static void close_rows(row_source *s) {
    if (s->rows) {
        cursor_free(&s->cursor);
        s->rows->close(s->rows);
    }
    s->rows = NULL;
    s->row = s->row_count = 0;
}

static size_t begin(source *base, size_t threads, bool is_last, bool ordered) {
    row_source *s = (row_source *)base;
    if (!s->inputs->is_once) {
        close_rows(s);
        s->next = (stretch){.line = 1};
    }
    size_t wanted = !ordered ? SMALLEST_TASK : base->largest_task ? base->largest_task : TASK_BYTES;
    s->task_bytes = MIN(wanted, s->memory_per_thread);
    s->must_spool = s->inputs->is_once && !is_last;
    s->text_read = s->next_task = s->replayed = 0;
    return threads;
}

static void use_keys(cursor *parent) {
    for (size_t i = 0; i < parent->type->child_count; i++) {
        cursor *c = &parent->children[i];
        c->key.len = 0;
        json_add_string(&c->key, field_key(c->type));
        buf_add_byte(&c->key, ':');
        use_keys(c);
    }
}

/* Moves on to a batch with rows left in it, or to the end of the inputs. */
static bool find_row(row_source *s, error *err) {
    while (s->row == s->row_count && s->next.input < s->inputs->count) {
        if (!s->rows) {
            if (!(s->rows = s->inputs->open(s->inputs, (uint32_t)s->next.input, err)))
                return false;
            cursor_init(&s->cursor, s->rows->schema);
            use_keys(&s->cursor);
        }
        const batch *b;
        if (!s->rows->next(s->rows, &b, err))
            return false;
        if (b) {
            cursor_start(&s->cursor, b);
            s->row = 0;
            s->row_count = b->rows;
        } else {
            close_rows(s);
            s->next = (stretch){.input = s->next.input + 1, .line = 1};
        }
    }
    return true;
}

/* A long row is a stretch of its own, as one past the limit for a record has to be. */
static void write_rows(row_source *s, row_reader *r) {
    size_t piece_start = r->text.len;
    stretch *last = NULL;
    while (s->row < s->row_count && r->text.len - piece_start < PIECE_BYTES) {
        size_t start = r->text.len;
        cursor_take_object(&s->cursor, s->row++, &r->text);
        buf_add_byte(&r->text, '\n');
        size_t len = r->text.len - start;
        if (!last || len >= PIECE_BYTES)
            *(last = PUSH(r->stretches, r->stretch_count)) = s->next;
        last->len += len;
        s->next.offset += len;
        s->next.line++;
    }
}

static bool spool_task(row_source *s, const row_reader *r, error *err) {
    const uint8_t *text = r->text.ptr;
    for (const stretch *at = r->stretches; at < r->stretches + r->stretch_count; at++) {
        const span parts[] = {{(const uint8_t *)at, sizeof *at}, {text, at->len}};
        if ((!s->spool.path && !file_open_scratch(&s->spool, s->scratch_folder, err)) ||
            !file_write_parts(&s->spool, parts, COUNT(parts), s->spooled, err))
            return false;
        s->replayed = s->spooled += sizeof *at + at->len;
        text += at->len;
    }
    return true;
}

static bool replay_task(row_source *s, row_reader *r, error *err) {
    while (s->replayed < s->spooled && r->text.len < s->task_bytes) {
        stretch *at = PUSH(r->stretches, r->stretch_count);
        if (!file_read(&s->spool, at, sizeof *at, s->replayed, err) ||
            !file_read(&s->spool, buf_reserve(&r->text, at->len), at->len, s->replayed + sizeof *at,
                       err))
            return false;
        r->text.len += at->len;
        s->replayed += sizeof *at + at->len;
    }
    return true;
}

static bool read_task(row_source *s, row_reader *r, error *err) {
    while (r->text.len < s->task_bytes && s->next.input < s->inputs->count) {
        if (!interrupt_check(err) || !find_row(s, err))
            return false;
        write_rows(s, r);
    }
    return !s->must_spool || !r->stretch_count || spool_task(s, r, err);
}

static bool next_task(source_reader *base, uint64_t *task, error *err) {
    row_reader *r = (row_reader *)base;
    row_source *s = r->source;
    r->text.len = r->stretch_count = r->next_stretch = r->next_offset = 0;
    pthread_mutex_lock(&s->lock);
    bool ok = s->has_failed || (s->replayed < s->spooled ? replay_task : read_task)(s, r, err);
    s->has_failed |= !ok;
    *task = r->stretch_count ? s->next_task++ : NO_TASK;
    pthread_mutex_unlock(&s->lock);
    return ok;
}

static bool next_piece(source_reader *base, const piece **out, error *err) {
    row_reader *r = (row_reader *)base;
    *out = NULL;
    if (r->next_stretch == r->stretch_count)
        return true;
    const stretch *at = &r->stretches[r->next_stretch++];
    uint8_t *text = r->text.ptr + r->next_offset;
    r->next_offset += at->len;
    r->source->text_read += at->len;
    r->line = at->line;
    r->counted = 0;
    r->current = (piece){.at = {(uint32_t)at->input, at->offset}};
    *out = &r->current;
    if (at->len - 1 <= MAX_RECORD_BYTES) {
        r->current.records = (record_text){.text = text, .len = at->len};
        return true;
    }
    /* A reject is copied from here before the task ends, so each has a place of its own. */
    r->current.oversize_file = &r->oversize;
    r->current.oversize_offset = (uint64_t)(text - r->text.ptr);
    r->current.oversize_len = at->len - 1;
    return (r->oversize.path || file_open_scratch(&r->oversize, r->source->scratch_folder, err)) &&
           file_write(&r->oversize, (span){text, at->len}, r->current.oversize_offset, err);
}

static bool line_at(source_reader *base, size_t offset, uint64_t *line, error *err) {
    row_reader *r = (row_reader *)base;
    (void)err;
    if (offset > r->counted)
        r->line += ISA_CALL(count_lines)(
            (span){r->current.records.text + r->counted, offset - r->counted});
    r->counted = offset;
    *line = r->line;
    return true;
}

static void close_reader(source_reader *base) {
    row_reader *r = (row_reader *)base;
    file_close(&r->oversize);
    buf_free(&r->text);
    free(r->stretches);
    free(r);
}

static source_reader *open_reader(source *base) {
    row_reader *r = NEW(row_reader);
    *r = (row_reader){.base = {next_task, next_piece, line_at, close_reader},
                      .source = (row_source *)base};
    return &r->base;
}

static bool line_of(source *base, input_position at, uint64_t *line, error *err) {
    row_source *s = (row_source *)base;
    begin(base, 1, false, false);
    if (!s->inputs->is_once)
        s->next.input = at.input;
    source_reader *reader = open_reader(base);
    bool ok = true;
    *line = 0;
    for (uint64_t task; ok && !*line && (ok = next_task(reader, &task, err)) && task != NO_TASK;)
        for (const piece *p; ok && !*line && (ok = next_piece(reader, &p, err)) && p;)
            if (p->at.input == at.input && at.offset - p->at.offset < p->records.len)
                ok = line_at(reader, at.offset - p->at.offset, line, err);
    close_reader(reader);
    return ok;
}

static const char *input_name(const source *base, uint32_t index) {
    const row_inputs *inputs = ((const row_source *)base)->inputs;
    return inputs->name(inputs, index);
}

static source_progress progress(const source *base) {
    return (source_progress){.text_read = ((const row_source *)base)->text_read};
}

static void close_source(source *base) {
    row_source *s = (row_source *)base;
    close_rows(s);
    file_close(&s->spool);
    pthread_mutex_destroy(&s->lock);
    free(s);
}

source *row_source_new(row_inputs *inputs, const char *scratch_folder, size_t memory_per_thread) {
    row_source *s = NEW(row_source);
    *s = (row_source){.base = {begin, open_reader, input_name, line_of, progress, close_source},
                      .inputs = inputs,
                      .scratch_folder = scratch_folder,
                      .memory_per_thread = memory_per_thread,
                      .next.line = 1};
    pthread_mutex_init(&s->lock, NULL);
    return &s->base;
}
