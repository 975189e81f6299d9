/* Columns that are filled from a path or a program, once the record is known to be valid. */
#include "base/calendar.h"
#include "json/escape.h"
#include "json/parser_state.h"
#include "json/scan.h"

static const uint8_t *locate(parser *ps, const plan_tap *t, span record) {
    const uint8_t *p = record.ptr;
    for (size_t i = 0; i < t->field_count; i++) {
        /* An earlier start belongs to another record, or to a value that was replaced. */
        if ((uintptr_t)t->fields[i]->value_start <= (uintptr_t)p)
            return NULL;
        p = t->fields[i]->value_start;
    }
    json_path rest = {t->tap->path.steps + t->field_count, t->tap->path.count - t->field_count};
    return rest.count ? ISA(path_find)((span){p, 0}, rest, &ps->key).ptr : p;
}

static void check_text(parser *ps, const plan_tap *t, const uint8_t *value, size_t row) {
    column *c = t->target->column;
    if (t->tap->accepts && c->present[row] &&
        !t->tap->accepts(c->type, ((const span *)c->values)[c->count - 1], t->tap->room)) {
        column_roll_back(c, row, row + 1);
        parser_add_misfit(ps, value);
    }
}

static void fill_from_path(parser *ps, const plan_tap *t, span record, size_t row) {
    const uint8_t *value = locate(ps, t, record);
    bool is_filled = t->fields[t->field_count - 1] == t->target;
    if (is_filled && !value)
        column_roll_back(t->target->column, row, row + 1);
    if (!is_filled && value) {
        uint64_t half_pairs = ps->totals.half_pairs;
        ISA(parse_any_value)(ps, t->target, value, row);
        ps->totals.half_pairs = half_pairs;
    }
    check_text(ps, t, value, row);
}

/* The value is not in the record. */
static void fill_from_value(parser *ps, const plan_tap *t, span value, size_t row) {
    if (!value.len)
        return;
    const uint8_t *kept = arena_copy(&ps->batch.text, (span){value.ptr, value.len + 1}).ptr;
    size_t misfit_count = ps->misfit_count;
    text_marks of_records = ps->marks;
    ps->marks = ISA(marks_make)((span){kept, value.len}, &ps->value_marks);
    bool is_parsed = ISA(parse_any_value)(ps, t->target, kept, row);
    ps->marks = of_records;
    if (!is_parsed) {
        column_roll_back(t->target->column, row, row + 1);
        ps->is_too_big = false;
        parser_add_misfit(ps, kept);
    }
    check_text(ps, t, kept, row);
    if (ps->misfit_count == misfit_count)
        return;
    ps->misfit_count = misfit_count;
    span name = span_of(t->target->column->type->name);
    json_add_string(&ps->computed_misfits, name);
    buf_add_byte(&ps->computed_misfits, ':');
    buf_add_span(&ps->computed_misfits, value);
    buf_add_byte(&ps->computed_misfits, ',');
    parser_totals_count(&ps->totals, name, 1);
}

/* Where the member starts whose value is at `p`, if its key is written as exactly `key`. */
static const uint8_t *member_start(span record, const uint8_t *p, span key) {
    do
        p--;
    while (*p == ':' || is_white_space(*p));
    if ((size_t)(p - record.ptr) < key.len + 2)
        return NULL;
    const uint8_t *quote = p - key.len - 1;
    bool is_key = *quote == '"' && quote[-1] != '\\' && span_equal((span){quote + 1, key.len}, key);
    return is_key ? quote : NULL;
}

/* An object of the members that the tap reads. A field also takes other spellings of its key, and
 * if one of those came last, only the whole record will do. */
static span members_read(parser *ps, const plan_tap *t, span record) {
    assert(record.ptr);
    buf *out = &ps->members;
    out->len = 0;
    buf_add_byte(out, '{');
    for (size_t i = 0; i < t->field_count; i++) {
        const uint8_t *value = t->fields[i]->value_start;
        if (!value)
            continue;
        const uint8_t *start = member_start(record, value, t->tap->reads->names[i]);
        if (!start)
            return record;
        if (out->len > 1)
            buf_add_byte(out, ',');
        buf_add_span(out, span_between(start, skip_value(value, 1)));
    }
    buf_add_byte(out, '}');
    buf_text(out);
    return buf_span(out);
}

static void fill_from_program(parser *ps, const plan_tap *t, span record, size_t row) {
    span input = t->tap->reads ? members_read(ps, t, record) : record;
    fill_from_value(ps, t, t->tap->compute(t->tap->context, input), row);
}

static void fill_from_arrival(parser *ps, column *c, size_t row) {
    int64_t arrival = ps->part ? ps->part->arrival : ps->options.now;
    if (c->type->kind == TYPE_DATE)
        COLUMN_PUT(
            c, row, int32_t,
            (int32_t)floor_divide(zone_to_local(ps->options.timezone, arrival), MICROS_PER_DAY));
    else
        COLUMN_PUT(c, row, int64_t, arrival);
}

static void fill_from_annotation(parser *ps, const plan_tap *t, size_t row) {
    if (!ps->part || !ps->part->annotation.len)
        return;
    path_step steps[] = {{SPAN(ANNOTATION_KEYS)}, {t->tap->given_key}};
    span value = ISA(path_find)(ps->part->annotation, (json_path){steps, COUNT(steps)}, &ps->key);
    fill_from_value(ps, t, value, row);
}

void ISA(fill_taps)(parser *ps, span record, size_t row) {
    for (size_t i = 0; i < ps->options.tap_count; i++) {
        const plan_tap *t = &ps->taps[i];
        if (t->tap->is_arrival)
            fill_from_arrival(ps, t->target->column, row);
        else if (t->tap->given_key.len)
            fill_from_annotation(ps, t, row);
        else if (t->tap->compute)
            fill_from_program(ps, t, record, row);
        else
            fill_from_path(ps, t, record, row);
    }
}

parsed ISA(compute_rows)(parser *ps, const computed_rows *rows) {
    column_reserve(&ps->batch.root, rows->count);
    const span *extra = rows->extra->values;
    for (size_t row = 0; row < rows->count; row++) {
        if (rows->extra->present[row]) {
            buf_add(&ps->computed_misfits, extra->ptr + 1, extra->len - 2);
            buf_add_byte(&ps->computed_misfits, ',');
            extra++;
        }
        size_t earlier = ps->computed_misfits.len;
        if (rows->arrivals)
            ps->options.now = rows->arrivals[row];
        ISA(fill_taps)(ps, rows->texts ? rows->texts[row] : (span){0}, row);
        ps->is_contradicted |=
            ps->options.is_guess && (ps->computed_misfits.len > earlier ||
                                     (ps->met_unknown_null && ps->options.null_adds_field));
        if (ps->computed_misfits.len)
            ISA(fill_extra)(ps, NULL, row);
    }
    batch_finish(&ps->batch, rows->count);
    return (parsed){.batch = &ps->batch, .is_contradicted = ps->is_contradicted};
}
