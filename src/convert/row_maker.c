#include "convert/row_maker.h"

#include "base/memory.h"
#include "column/view.h"
#include "convert/unnest.h"
#include "json/pairs.h"

enum { TEXT_FIELD_ID = EXTRA_FIELD_ID - 1, ARRIVAL_FIELD_ID = EXTRA_FIELD_ID - 2 };

typedef struct {
    field schema; /* of what comes out */
    unnest_options options;
    unnester *unnester;
} level;

struct row_maker {
    const shaping *plan;
    row_needs needs;
    field origins_schema, joined_schema;
    batch origins; /* the columns that `needs` asks for */
    view *joined;
    buf text;
    level *levels;
    size_t level_count, depth; /* how many have been started on a batch */
    const batch *waiting;
    made_rows made;
};

const field *row_maker_schema(const row_maker *m) {
    return m->level_count ? &m->levels[m->level_count - 1].schema : &m->joined_schema;
}

row_maker *row_maker_new(const shaping *plan, row_needs needs) {
    const shape *how = plan->shape;
    row_maker *m = NEW(row_maker);
    needs.records |= how->raw != NULL;
    *m = (row_maker){plan, needs,

                     .origins_schema.kind = TYPE_STRUCT, .joined_schema = field_copy(&plan->parsed),
                     .levels = NEW_ARRAY(level, how->unnest_count)};
    if (needs.texts)
        field_add(&m->origins_schema, "text", TYPE_STRING)->id = TEXT_FIELD_ID;
    if (needs.records)
        field_add(&m->origins_schema, "record", TYPE_STRING)->id = RAW_FIELD_ID;
    if (needs.arrivals)
        field_add(&m->origins_schema, "arrival", TYPE_TIMESTAMP)->id = ARRIVAL_FIELD_ID;
    batch_init(&m->origins, &m->origins_schema);
    for (size_t i = 0; i < m->origins_schema.child_count; i++)
        field_add_copy(&m->joined_schema, &m->origins_schema.children[i]);
    m->joined =
        view_new(&m->joined_schema, (const field *[]){&plan->parsed, &m->origins_schema}, 2);

    size_t extra = plan->parsed.child_count - 1;
    for (size_t i = 0; i < how->unnest_count; i++) {
        if (!plan->array_ids[i])
            continue;
        const field *before = row_maker_schema(m);
        level *l = &m->levels[m->level_count++];
        l->schema = unnest_schema(before, plan->array_ids[i]);
        l->options = (unnest_options){.schema = before,
                                      .array_id = plan->array_ids[i],
                                      .path = how->unnests[i],
                                      .drops_empty = how->drops_empty,
                                      .extra_column = extra,
                                      .text_column = needs.texts ? extra + 1 : NO_COLUMN};
        l->unnester = unnester_new(&l->options);
    }
    return m;
}

void row_maker_free(row_maker *m) {
    if (!m)
        return;
    for (size_t i = m->level_count; i--;) {
        unnester_free(m->levels[i].unnester);
        field_free(&m->levels[i].schema);
    }
    free(m->levels);
    view_free(m->joined);
    batch_free(&m->origins);
    field_free(&m->origins_schema);
    field_free(&m->joined_schema);
    buf_free(&m->text);
    free(m);
}

static span text_of(row_maker *m, span record) {
    if (!m->plan->shape->has_pivots)
        return record;
    m->text.len = 0;
    pairs_rewrite(record, &m->plan->shape->for_text, &m->text);
    return arena_copy(&m->origins.text, buf_span(&m->text));
}

void row_maker_start(row_maker *m, const parsed *done, int64_t now) {
    size_t rows = done->batch->rows;
    batch_clear(&m->origins);
    column_reserve(&m->origins.root, rows);
    column *texts = m->origins.root.children, *records = texts + m->needs.texts,
           *arrivals = records + m->needs.records;
    for (size_t row = 0; m->needs.texts && row < rows; row++)
        COLUMN_PUT(texts, row, span, text_of(m, done->records[row]));
    for (size_t row = 0; m->needs.records && row < rows; row++)
        COLUMN_PUT(records, row, span, done->records[row]);
    for (size_t row = 0; m->needs.arrivals && row < rows; row++)
        COLUMN_PUT(arrivals, row, int64_t, done->arrivals ? done->arrivals[row] : now);
    batch_finish(&m->origins, rows);
    m->waiting = rows ? view_of(m->joined, (const batch *[]){done->batch, &m->origins}) : NULL;
    m->depth = 0;
}

const made_rows *row_maker_next(row_maker *m) {
    const batch *b = m->waiting;
    m->waiting = NULL;
    while (b ? m->depth < m->level_count : m->depth > 0) {
        if (b)
            unnester_start(m->levels[m->depth++].unnester, b);
        b = unnester_next(m->levels[m->depth - 1].unnester);
        m->depth -= !b;
    }
    if (!b)
        return NULL;
    const column *next = &b->root.children[m->plan->parsed.child_count - 1];
    m->made = (made_rows){b, next++};
    m->made.texts = m->needs.texts ? next++->values : NULL;
    m->made.records = m->needs.records ? next++->values : NULL;
    m->made.arrivals = m->needs.arrivals ? next->values : NULL;
    return &m->made;
}
