#include "base/memory.h"
#include "json/escape.h"
#include "json/parser_state.h"

/* A batch ends early once its columns take this much. */
#define BATCH_BYTES (4 * MIB)
enum { MAX_BATCH_ROWS = 8192, MAX_EXTRA_PATHS = 1000, MAX_EXTRA_PATH_BYTES = 200 };

static void plan_tap_init(parser *p, plan_tap *t, const parser_tap *tap, column *c) {
    *t = (plan_tap){.tap = tap, .target = plan_add_node(&p->plan, c, 1)};
    plan_node *n = p->plan.root;
    for (size_t i = 0;
         !tap->compute && !tap->is_arrival && !tap->given_key.len && i < tap->path.count; i++) {
        span key = tap->path.steps[i].key;
        if (n->op != OP_STRUCT || !key.ptr)
            break;
        plan_node *child = plan_find(&p->plan, n, key);
        if (child->op == OP_UNKNOWN && i + 1 == tap->path.count && tap->keeps_value) {
            child = t->target;
            child->depth = n->depth + 1;
            plan_bind(&p->plan, n, key, child);
        }
        n = *PUSH(t->fields, t->field_count) = child;
    }
}

/* Only once every tap has taken its key, as that gives the key another node. */
static void plan_tap_find_reads(parser *p, plan_tap *t) {
    const name_table *reads = t->tap->reads;
    for (size_t i = 0; reads && i < reads->count; i++)
        *PUSH(t->fields, t->field_count) = plan_find(&p->plan, p->plan.root, reads->names[i]);
}

parser *parser_new(const parser_options *options) {
    parser *p = NEW(parser);
    p->options = *options;
    batch_init(&p->batch, options->schema);
    size_t columns = options->schema->child_count - options->tap_count - 1;
    plan_init(&p->plan, &p->batch, options->is_verbatim ? 0 : columns, options->guide,
              &p->options.serde);
    p->extra = &p->batch.root.children[columns];
    p->taps = NEW_ARRAY(plan_tap, options->tap_count);
    /* Those that take a key for their own column come first, so that the others find it. */
    for (int keeps_value = 1; keeps_value >= 0; keeps_value--)
        for (size_t i = 0; i < options->tap_count; i++)
            if (options->taps[i].keeps_value == keeps_value)
                plan_tap_init(p, &p->taps[i], &options->taps[i], p->extra + 1 + i);
    for (size_t i = 0; i < options->tap_count; i++)
        plan_tap_find_reads(p, &p->taps[i]);
    p->max_rows = MIN(MAX_BATCH_ROWS, 1 + BATCH_BYTES / MAX(p->plan.root->slot_bytes, 1));
    return p;
}

void parser_free(parser *p) {
    if (!p)
        return;
    for (size_t i = 0; i < p->options.tap_count; i++)
        free(p->taps[i].fields);
    free(p->taps);
    free(p->misfits);
    free(p->rejects);
    free(p->totals.extra_counts);
    names_free(&p->totals.extra_paths);
    buf_free(&p->computed_misfits);
    buf_free(&p->arrivals);
    buf_free(&p->records);
    buf_free(&p->key);
    buf_free(&p->unescaped);
    buf_free(&p->extra_text);
    buf_free(&p->extra_path);
    buf_free(&p->record_marks);
    buf_free(&p->value_marks);
    buf_free(&p->members);
    plan_free(&p->plan);
    batch_free(&p->batch);
    free(p);
}

parsed parser_parse(parser *p, const record_text *records, size_t *offset) {
    batch_clear(&p->batch);
    p->rows = p->reject_count = p->arrivals.len = p->records.len = 0;
    p->row_limit = p->max_rows;
    uint8_t after_text = records->text[records->len];
    records->text[records->len] = 0;
    parsed result = ISA_CALL(parse_records)(p, records, offset);
    records->text[records->len] = after_text;
    return result;
}

parsed parser_compute(parser *p, const computed_rows *rows) {
    batch_clear(&p->batch);
    return ISA_CALL(compute_rows)(p, rows);
}

const parser_totals *parser_totals_of(const parser *p) {
    return &p->totals;
}

static plan_node *through_arrays(plan_node *n) {
    while (n->op == OP_ARRAY)
        n = n->element;
    return n;
}

void parser_keys_met(parser *p, json_path path, name_table *out) {
    plan_node *n = p->plan.root;
    for (size_t i = 0; i < path.count && n->op != OP_MAP; i++) {
        const path_step *step = &path.steps[i];
        const guide *position = !step->key.ptr && n->reads == READ_POSITIONS
                                    ? guide_position(n->how, step->index)
                                    : NULL;
        if (step->key.ptr || position)
            n = through_arrays(plan_find(&p->plan, n, position ? position->key : step->key));
    }
    for (size_t i = 0; n->op != OP_MAP && i < n->keys.exact.count; i++)
        if (n->keys.exact_nodes[i]->is_met)
            names_add(out, n->keys.exact.names[i]);
}

void parser_add_misfit(parser *p, const uint8_t *value) {
    if (p->misfit_count == p->misfit_capacity) {
        /* Each costs a pointer here, and a key in _extra and its copies. */
        p->is_too_big |= p->misfit_count > p->options.memory / 64;
        if (p->is_too_big)
            return;
        p->misfit_capacity = p->misfit_capacity * 2 + 16;
        p->misfits = reallocate(p->misfits, p->misfit_capacity, sizeof *p->misfits);
    }
    p->misfits[p->misfit_count++] = value;
}

bool parser_grow(parser *p, plan_node *container, size_t slot) {
    const plan_node *key = container->map_key;
    size_t bytes = slot * (container->element->slot_bytes + (key ? key->slot_bytes : 0));
    p->is_too_big |= bytes > p->options.memory / 2;
    if (p->is_too_big)
        return false;
    if (bytes > BATCH_BYTES)
        p->row_limit = 0;
    column_grow(container->element->column, slot + 1);
    if (key)
        column_grow(key->column, slot + 1);
    return true;
}

void parser_totals_count(parser_totals *totals, span path, uint64_t values) {
    name_table *paths = &totals->extra_paths;
    size_t known = paths->count, number = names_find(paths, path);
    if (number == NAME_MISSING) {
        bool has_room = known < MAX_EXTRA_PATHS && path.len <= MAX_EXTRA_PATH_BYTES;
        number = names_add(paths, has_room ? path : SPAN("(other fields)"));
    }
    if (number == known)
        (void)PUSH(totals->extra_counts, known);
    totals->extra_counts[number] += values;
}

span parser_unescape_key(parser *p, span key) {
    return json_unescaped(key, &p->key);
}

span parser_unescape_string(parser *p, span escaped) {
    uint8_t *text = arena_reserve(&p->batch.text, escaped.len);
    return arena_commit(&p->batch.text, json_unescape(escaped, text, &p->totals.half_pairs));
}
