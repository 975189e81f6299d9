#include "convert/reshaper.h"

#include "base/memory.h"
#include "column/view.h"
#include "convert/evaluator.h"
#include "convert/row_maker.h"
#include "format/value_text.h"

/* A key's value comes from a column where there is one. It is written as JSON and parsed again, so
 * that the one set of rules decides what fits the key. */
typedef struct {
    evaluator from_text;
    cursor *from_column;
    size_t row;
    buf json;
} value_source;

/* Columns that are worked out row by row. */
typedef struct {
    field schema; /* _extra, then the columns */
    value_source *sources;
    parser_tap *taps;
    size_t count;
    parser *parser;
} computed;

struct reshaper {
    const layout *layout;
    int64_t now;
    const char *input;
    row_maker *maker;
    computed formulas, keys;
    field key_origins;
    view *key_view, *result;
    cursor key_cursors;
};

static span take_value(void *context, span text) {
    value_source *s = context;
    if (!s->from_column)
        return evaluator_run(&s->from_text, text);
    s->json.len = 0;
    cursor_take_json(s->from_column, s->row++, &s->json);
    buf_text(&s->json);
    return buf_span(&s->json);
}

static void computed_init(computed *c, size_t count) {
    *c = (computed){.schema.kind = TYPE_STRUCT,
                    .sources = NEW_ARRAY(value_source, count),
                    .taps = NEW_ARRAY(parser_tap, count),
                    .count = count};
    field_add(&c->schema, EXTRA_COLUMN, TYPE_STRING)->id = EXTRA_FIELD_ID;
    for (size_t i = 0; i < count; i++)
        c->taps[i] = (parser_tap){.compute = take_value, .context = &c->sources[i]};
}

static void computed_open(computed *c, const parser_options *base, bool is_guess) {
    if (c->count)
        c->parser = parser_new(&(parser_options){.schema = &c->schema,
                                                 .taps = c->taps,
                                                 .tap_count = c->count,
                                                 .timezone = base->timezone,
                                                 .is_guess = is_guess,
                                                 .null_adds_field = base->null_adds_field,
                                                 .memory = base->memory,
                                                 .now = base->now});
}

static const char *jq_failure(const computed *c, size_t index) {
    const jq_program *program = c->sources[index].from_text.program;
    return program ? jq_program_first_failure(program) : NULL;
}

static void computed_finish(computed *c, tally *into) {
    if (c->parser)
        tally_parser(into, parser_totals_of(c->parser));
    parser_free(c->parser);
    for (size_t i = 0; i < c->count; i++) {
        evaluator_free(&c->sources[i].from_text);
        buf_free(&c->sources[i].json);
    }
    free(c->sources);
    free(c->taps);
    field_free(&c->schema);
}

static bool add_formulas(computed *c, const shaping *plan, error *err) {
    const field *types = field_find_key(&plan->unselected, SPAN(FORMULAS_KEY));
    for (size_t i = 0; i < c->count; i++) {
        const formula *f = &plan->shape->formulas[i];
        field_rename(field_add_copy(&c->schema, field_find_key(types, span_of(f->label))),
                     f->label);
        if (!evaluator_init(&c->sources[i].from_text, f->program, f->path, err))
            return false;
    }
    return true;
}

static bool add_keys(reshaper *r, row_needs *needs, error *err) {
    const layout *l = r->layout;
    for (size_t i = 0; i < l->key_count; i++) {
        const layout_key *key = &l->keys[i];
        parser_tap *tap = &r->keys.taps[i];
        tap->is_arrival = key->tap.is_arrival;
        tap->accepts = key->tap.accepts;
        tap->room = key->tap.room;
        field_add_copy(&r->keys.schema, &l->batches.children[l->files.child_count + i])->origin =
            ORIGIN_SETTLED;
        field_add_copy(&r->key_origins, key->origin ? key->origin : &(field){.name = ""});
        needs->texts |= !key->origin && !tap->is_arrival;
        if (!evaluator_init(&r->keys.sources[i].from_text, key->program, key->tap.path, err))
            return false;
    }
    cursor_init(&r->key_cursors, &r->key_origins);
    for (size_t i = 0; i < l->key_count; i++)
        r->keys.sources[i].from_column = l->keys[i].origin ? &r->key_cursors.children[i] : NULL;
    return true;
}

reshaper *reshaper_new(const layout *l, const parser_options *base, bool has_arrivals, error *err) {
    const shaping *plan = l->shaping;
    reshaper *r = NEW(reshaper);
    *r = (reshaper){.layout = l, .now = base->now, .key_origins.kind = TYPE_STRUCT};
    computed_init(&r->formulas, plan->shape->formula_count);
    computed_init(&r->keys, l->key_count);
    row_needs needs = {.texts = r->formulas.count > 0, .arrivals = has_arrivals};
    if (!add_formulas(&r->formulas, plan, err) || !add_keys(r, &needs, err)) {
        reshaper_finish(r, NULL);
        return NULL;
    }
    computed_open(&r->formulas, base, base->is_guess);
    computed_open(&r->keys, base, false);
    r->maker = row_maker_new(plan, needs);

    const field *sources[3] = {row_maker_schema(r->maker)};
    size_t count = 1;
    if (r->formulas.count)
        sources[count++] = &r->formulas.schema;
    r->key_view = view_new(&r->key_origins, sources, count);
    if (r->keys.count)
        sources[count++] = &r->keys.schema;
    r->result = view_new(&l->batches, sources, count);
    return r;
}

void reshaper_finish(reshaper *r, tally *into) {
    if (!r)
        return;
    for (size_t i = 0; into && i < r->keys.count; i++)
        tally_jq_failure(into, i, jq_failure(&r->keys, i));
    for (size_t i = 0; into && i < r->formulas.count; i++)
        tally_formula(into, i, jq_failure(&r->formulas, i),
                      r->formulas.sources[i].from_text.has_matched);
    view_free(r->result);
    view_free(r->key_view);
    row_maker_free(r->maker);
    computed_finish(&r->formulas, into);
    computed_finish(&r->keys, into);
    if (r->key_cursors.type)
        cursor_free(&r->key_cursors);
    field_free(&r->key_origins);
    free(r);
}

void reshaper_start(reshaper *r, const parsed *done, const char *input) {
    for (size_t i = 0; input != r->input && i < r->formulas.count; i++)
        evaluator_set_input(&r->formulas.sources[i].from_text, input);
    for (size_t i = 0; input != r->input && i < r->keys.count; i++)
        evaluator_set_input(&r->keys.sources[i].from_text, input);
    r->input = input;
    row_maker_start(r->maker, done, r->now);
}

parsed reshaper_next(reshaper *r) {
    const made_rows *made = row_maker_next(r->maker);
    if (!made)
        return (parsed){0};
    computed_rows rows = {made->batch->rows, made->texts, made->arrivals, made->extra};
    const batch *sources[3] = {made->batch};
    size_t count = 1;
    if (r->formulas.count) {
        parsed done = parser_compute(r->formulas.parser, &rows);
        if (done.is_contradicted)
            return done;
        sources[count++] = done.batch;
        rows.extra = done.batch->root.children;
    }
    if (r->keys.count) {
        cursor_start(&r->key_cursors, view_of(r->key_view, sources));
        for (size_t i = 0; i < r->keys.count; i++)
            r->keys.sources[i].row = 0;
        sources[count] = parser_compute(r->keys.parser, &rows).batch;
    }
    return (parsed){.batch = view_of(r->result, sources), .arrivals = made->arrivals};
}
