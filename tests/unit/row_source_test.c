#include "base/memory.h"
#include "base/stage.h"
#include "check.h"
#include "convert/row_source.h"

enum { BATCHES = 50, BATCH_ROWS = 4000 };

/* The numbers from 1, in a column `n`. */
typedef struct {
    row_inputs inputs;
    batch_source rows;
    field schema;
    batch current;
    int64_t last;
    int opened;
} counter;

static bool next_numbers(batch_source *s, const batch **out, error *err) {
    counter *c = (counter *)((char *)s - offsetof(counter, rows));
    (void)err;
    *out = NULL;
    if (c->last == (int64_t)BATCHES * BATCH_ROWS)
        return true;
    batch_clear(&c->current);
    column_reserve(&c->current.root, BATCH_ROWS);
    for (size_t i = 0; i < BATCH_ROWS; i++)
        COLUMN_PUT(c->current.root.children, i, int64_t, ++c->last);
    batch_finish(&c->current, BATCH_ROWS);
    *out = &c->current;
    return true;
}

static void close_numbers(batch_source *s) {
    (void)s;
}

static batch_source *open_numbers(row_inputs *inputs, uint32_t index, error *err) {
    counter *c = (counter *)inputs;
    (void)index, (void)err;
    c->opened++;
    c->last = 0;
    return &c->rows;
}

/* Appends the text of a pass, which is given up after `tasks`. */
static void read_pass(source *from, bool is_last, uint64_t tasks, buf *out) {
    error err = {0};
    from->begin(from, 1, is_last, true);
    source_reader *r = from->open_reader(from);
    for (uint64_t task; tasks-- && r->next_task(r, &task, &err) && task != NO_TASK;)
        for (const piece *p; r->next_piece(r, &p, &err) && p;)
            buf_add(out, p->records.text, p->records.len);
    CHECK(!err.code, "%s", err.text);
    r->close(r);
}

static void check_passes(bool is_once) {
    counter c = {.inputs = {1, is_once, open_numbers}, .schema.kind = TYPE_STRUCT};
    field_add(&c.schema, "n", TYPE_BIGINT);
    batch_init(&c.current, &c.schema);
    c.rows = (batch_source){&c.schema, next_numbers, close_numbers};
    buf expected = {0}, text = {0};
    uint64_t offset = 0, line = 0;
    for (int n = 1; n <= BATCHES * BATCH_ROWS; n++) {
        offset = n == 123456 ? expected.len + 3 : offset;
        buf_printf(&expected, "{\"n\":%d}\n", n);
    }

    source *from = row_source_new(&c.inputs, temporary_folder(), 300 * KIB);
    read_pass(from, false, 2, &text);
    CHECK(text.len && text.len < expected.len, "a sample of %zu bytes", text.len);
    error err;
    CHECK(from->line_of(from, (input_position){0, offset}, &line, &err) && line == 123456, "%d",
          (int)line);
    text.len = 0;
    read_pass(from, true, UINT64_MAX, &text);
    CHECK(span_equal(buf_span(&text), buf_span(&expected)), "%zu bytes", text.len);
    CHECK(c.opened == (is_once ? 1 : 3), "opened %d times", c.opened);
    from->close(from);
    buf_free(&expected);
    buf_free(&text);
    batch_free(&c.current);
    field_free(&c.schema);
}

static void each_pass_opens_the_rows_again(void) {
    check_passes(false);
}

static void rows_that_come_once_are_kept_for_further_passes(void) {
    check_passes(true);
}

int main(void) {
    RUN(each_pass_opens_the_rows_again);
    RUN(rows_that_come_once_are_kept_for_further_passes);
    return test_summary();
}
