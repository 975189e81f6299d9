/* The values that a guide reads in a way of its own: pairs, positions, and fields that it names but
 * the schema lacks. As in parser_values.isa.c, each function returns the value's end, or NULL. */
#include "json/coerce.h"
#include "json/cursor.h"
#include "json/pair_scan.h"
#include "json/parser_state.h"

/* Any value of a typed slot that the short cuts below do not take. */
static NOINLINE bool coerce_slot(parser *ps, plan_node *n, slot_kind from, const pair_value *v,
                                 size_t slot) {
    const field *type = n->column->type;
    json_value value = {v->kind, v->has_escapes ? parser_unescape_string(ps, v->text) : v->text};
    bool is_double = from == SLOT_DOUBLE && v->kind == JSON_REAL;
    if (n->op == OP_STRING) {
        COLUMN_PUT(n->column, slot, span,
                   is_double ? arena_copy(&ps->batch.text, pair_double_text(value.text, &ps->key))
                             : value.text);
        return true;
    }
    if (type->kind == TYPE_TIMESTAMP && type->origin != ORIGIN_SETTLED)
        return false;
    fit result = coerce_value(n->column, slot, value, ps->options.timezone, &ps->batch.text);
    return result == FIT_EXACT || (result == FIT_ROUNDED && is_double);
}

/* False if the value, or a part of it, does not fit. */
ALWAYS_INLINE bool store_field(parser *ps, plan_node *n, slot_kind from, const pair_value *v,
                               size_t slot) {
    const uint8_t *p = v->start;
    if (n->op == OP_STRING && v->kind == JSON_STRING && LIKELY(!v->has_escapes)) {
        COLUMN_PUT(n->column, slot, span, v->text);
        return true;
    }
    if (n->op == OP_BIGINT && LIKELY(v->kind == JSON_INTEGER)) {
        bool is_negative = *v->text.ptr == '-';
        size_t len = v->text.len - is_negative;
        uint64_t digits = digits_value(v->text.ptr + v->text.len, MIN(len, 19), false, 0);
        if (LIKELY(len <= 19 && digits <= INT64_MAX)) {
            int64_t sign = -(int64_t)is_negative;
            COLUMN_PUT(n->column, slot, int64_t, ((int64_t)digits ^ sign) - sign);
            return true;
        }
    }
    if (n->op == OP_SKIP)
        return true;
    if (from == SLOT_EMPTY) {
        ps->met_unknown_null |= plan_null_is_news(n);
        return true;
    }
    if (v->is_typed && n->op < OP_UNKNOWN && !type_is_nested(n->column->type->kind)) {
        /* Read bare, a long whole number would count as an integer that a double rounds. */
        if (n->op != OP_DOUBLE || v->kind == JSON_STRING ||
            (v->text.len > 15 && !memchr(v->text.ptr, '.', v->text.len)))
            return coerce_slot(ps, n, from, v, slot);
        p = v->text.ptr;
    }
    size_t misfit_count = ps->misfit_count;
    bool fits = ISA(parse_any_value)(ps, n, p, slot) && ps->misfit_count == misfit_count;
    ps->misfit_count = misfit_count;
    return fits;
}

/* Takes back the entry that has filled `n`. It goes to _extra, unless it held nothing. */
static COLD void drop_entry(parser *ps, plan_node *n, size_t slot) {
    for (; n->entry_number; n = n->beside) {
        n->entry_number = 0;
        if (n->op >= OP_UNKNOWN)
            continue;
        if (n->column->present[slot])
            parser_add_misfit(ps, n->entry_start);
        else /* the key may be another spelling, to which a survey gives a field of its own */
            ps->met_unknown_null = true;
        column_roll_back(n->column, slot, slot + 1);
    }
}

ALWAYS_INLINE void store_entry(parser *ps, plan_node *n, const uint8_t *entry, uint64_t earliest,
                               size_t slot) {
    const pair_reader *r = n->pairs;
    const pair_shape *shape = r->shape;
    uint64_t number = ++ps->entry_count;
    plan_node *ring = NULL;
    bool fits = shape->field_count || n->ignores_strays || is_null(entry);
    for (size_t i = 0; i < shape->field_count; i++) {
        pair_field *f = &shape->fields[i];
        if (UNLIKELY(!f->target))
            f->target = plan_meet(&ps->plan, n, f->key);
        plan_node *child = f->target;
        /* A key with no column still displaces the other fields of its earlier entry. */
        if (LIKELY(child->op < OP_UNKNOWN) || (i == shape->own && child != n->keys.overflow)) {
            if (UNLIKELY(child->entry_number >= earliest)) {
                ring = child->entry_number == number ? NULL : ring;
                drop_entry(ps, child, slot);
            }
            child->entry_number = number;
            child->entry_start = entry;
            child->beside = ring ? ring->beside : child;
            ring = ring ? ring : child;
            ring->beside = child;
        }
        fits &= store_field(ps, child, f->slot, &r->values[i], slot);
    }
    if (UNLIKELY(!fits))
        parser_add_misfit(ps, entry);
}

const uint8_t *ISA(parse_pairs)(parser *ps, plan_node *n, const uint8_t *p, size_t slot) {
    if (UNLIKELY(n->depth >= MAX_DEPTH))
        return NULL;
    n->column->present[slot] = 1;
    uint64_t earliest = ps->entry_count + 1;
    p = skip_space(p + 1);
    for (bool is_closed = *p == ']'; !is_closed;) {
        const uint8_t *end = pair_read(n->pairs, p, n->depth + 1);
        if (UNLIKELY(!end))
            return NULL;
        store_entry(ps, n, p, earliest, slot);
        p = next_element(end, ']', &is_closed);
    }
    return p ? p + 1 : NULL;
}

const uint8_t *ISA(parse_positions)(parser *ps, plan_node *n, const uint8_t *p, size_t slot) {
    if (UNLIKELY(n->depth >= MAX_DEPTH))
        return NULL;
    n->column->present[slot] = 1;
    p = skip_space(p + 1);
    size_t index = 0;
    for (bool is_closed = *p == ']'; !is_closed;) {
        const guide *wanted = guide_position(n->how, index++);
        plan_node *child = wanted ? plan_meet(&ps->plan, n, wanted->key) : n->element;
        if (UNLIKELY(!(p = ISA(parse_any_value)(ps, child, p, slot))))
            return NULL;
        p = next_element(p, ']', &is_closed);
    }
    return p ? p + 1 : NULL;
}

static void find_misfits_in_array(parser *ps, plan_node *n, const uint8_t *p) {
    if (n->reads == READ_PAIRS) {
        ISA(parse_pairs)(ps, n, p, 0);
    } else if (n->reads == READ_POSITIONS) {
        ISA(parse_positions)(ps, n, p, 0);
    } else if (n->reads == READ_ELEMENTS && n->how->is_partial) {
        for (json_cursor c = cursor_open(p); cursor_next(&c);)
            c.value =
                *c.value == '{' ? ISA(parse_object)(ps, n, c.value, 0) : skip_value(c.value, 0);
    } else if (*skip_space(p + 1) == ']') {
        ps->met_unknown_null |= plan_null_is_news(n);
    } else if (!n->ignores_strays) {
        parser_add_misfit(ps, p);
    }
}

const uint8_t *ISA(parse_absent)(parser *ps, plan_node *n, const uint8_t *p) {
    const uint8_t *end = skip_value(p, n->depth);
    if (!end)
        return NULL;
    bool takes_object = n->reads == READ_AS_IS || n->reads == READ_PAIRS;
    if (*p == '[')
        find_misfits_in_array(ps, n, p);
    else if (is_null(p) || (*p == '{' && takes_object && *skip_space(p + 1) == '}'))
        ps->met_unknown_null |= plan_null_is_news(n);
    else if (*p == '{' && takes_object)
        ISA(parse_object)(ps, n, p, 0);
    else if (!n->ignores_strays)
        parser_add_misfit(ps, p);
    return end;
}
