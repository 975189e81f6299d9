#include "job/ddl/fitting.h"

#include <math.h>

#include "base/calendar.h"
#include "base/memory.h"
#include "convert/hive_path.h"
#include "format/value_text.h"
#include "schema/text.h"
#include "json/coerce.h"

enum { SHOWN_BYTES = 80 };

typedef struct {
    batch_source base;
    batch_source *from;
    fitting_plan plan;
    bool *is_used; /* of each of the query's columns */
    batch fitted;
    buf text;
} fitting;

static bool is_number(type_kind kind) {
    return kind >= TYPE_TINYINT && kind <= TYPE_DECIMAL;
}

static bool is_time(type_kind kind) {
    return kind == TYPE_DATE || kind == TYPE_TIMESTAMP;
}

static bool has_values(const column *c) {
    return memchr(c->present, 1, c->slots) != NULL;
}

/* A number is no time here, though an epoch in a record is. */
static bool can_become(type_kind from, type_kind to) {
    if (type_is_nested(from) || type_is_nested(to) || from == TYPE_BINARY)
        return from == to;
    return from == to || from == TYPE_STRING || to == TYPE_STRING ||
           (is_number(from) && is_number(to)) || (is_time(from) && is_time(to));
}

static bool refuse_type(const field *from, const field *to, error *err) {
    buf a = {0}, b = {0};
    type_print(from, &a);
    type_print(to, &b);
    fail(err, ERR_INPUT, "it is %.300s in the table, but the query gives %.300s", buf_text(&b),
         buf_text(&a));
    buf_free(&a);
    buf_free(&b);
    return false;
}

static bool refuse_value(span value, const field *to, error *err) {
    buf type = {0};
    type_print(to, &type);
    size_t len = MIN(value.len, (size_t)SHOWN_BYTES);
    while (len < value.len && (value.ptr[len] & 0xC0) == 0x80)
        len++;
    value.len = len;
    fail(err, ERR_INPUT, "the value '%.*s' does not fit %s", SPAN_ARG(value), buf_text(&type));
    buf_free(&type);
    return false;
}

/* Whether a float holds the double, or is written with the same digits. */
static bool is_kept_by_float(double value, buf *scratch) {
    float narrow = (float)value;
    double read = 0;
    scratch->len = 0;
    scalar_text_add(&(field){.kind = TYPE_FLOAT}, &narrow, scratch);
    return isnan(value) || (double)narrow == value ||
           (number_to_double(buf_span(scratch), &read) == FIT_EXACT && read == value);
}

static bool is_whole_day(span text) {
    int64_t micros;
    return text_to_timestamp(text, NULL, EPOCH_BY_SIZE, &micros) && micros % MICROS_PER_DAY == 0;
}

static bool fit_value(fitting *f, const field *type, const void *value, column *to, size_t slot,
                      error *err) {
    type_kind kind = to->type->kind;
    if (type->kind == TYPE_FLOAT && kind == TYPE_DOUBLE) {
        COLUMN_PUT(to, slot, double, *(const float *)value);
        return true;
    }
    f->text.len = 0;
    hive_add_value(type, value, &f->text);
    span text = arena_copy(&f->fitted.text, buf_span(&f->text));
    if (kind == TYPE_STRING || kind == TYPE_BINARY) {
        COLUMN_PUT(to, slot, span, text);
        return true;
    }
    bool may_fit = kind == TYPE_DATE ? is_whole_day(text)
                                     : kind != TYPE_FLOAT || type->kind != TYPE_DOUBLE ||
                                           is_kept_by_float(*(const double *)value, &f->text);
    return (may_fit && coerce_value(to, slot, (json_value){JSON_STRING, text}, NULL,
                                    &f->fitted.text) == FIT_EXACT) ||
           refuse_value(text, to->type, err);
}

static bool fit_column(fitting *f, const column *from, column *to, error *err);

/* DuckDB matches a struct's fields by name, unless they have none in common. */
static bool fit_fields(fitting *f, const column *from, column *to, error *err) {
    const field *given = from->type, *wanted = to->type;
    size_t named = 0;
    for (size_t i = 0; !f->plan.goes_by_position && i < given->child_count; i++)
        named += field_find(wanted, given->children[i].name) != NULL;
    if (given->child_count != (named ? named : wanted->child_count))
        return refuse_type(given, wanted, err);
    for (size_t i = 0; i < given->child_count; i++) {
        size_t at =
            named ? (size_t)(field_find(wanted, given->children[i].name) - wanted->children) : i;
        if (!fit_column(f, &from->children[i], &to->children[at], err))
            return wrap(err, "field %.200s", wanted->children[at].name);
    }
    return true;
}

/* A bare NULL has a type of its own, which need not be the column's. */
static bool fit_column(fitting *f, const column *from, column *to, error *err) {
    const field *given = from->type, *wanted = to->type;
    column_reserve(to, from->slots);
    if (!has_values(from))
        return true;
    if (!can_become(given->kind, wanted->kind))
        return refuse_type(given, wanted, err);
    size_t width = value_width(given->kind);
    if (given->kind != wanted->kind || given->precision != wanted->precision ||
        given->scale != wanted->scale) {
        bool ok = true;
        for (size_t slot = 0; ok && slot < from->slots; slot++)
            ok = !from->present[slot] ||
                 fit_value(f, given, (const uint8_t *)from->values + to->count * width, to, slot,
                           err);
        return ok;
    }
    memcpy(to->present, from->present, from->slots);
    if (given->kind == TYPE_STRUCT)
        return fit_fields(f, from, to, err);
    to->count = from->count;
    memcpy(to->values, from->values, from->count * width);
    bool ok = true;
    for (size_t i = 0; ok && i < given->child_count; i++)
        ok = fit_column(f, &from->children[i], &to->children[i], err);
    return ok;
}

/* Such a value would be read back as NULL. */
static bool check_key(const column *c, error *err) {
    const span *values = c->values;
    for (size_t i = 0; c->type->kind == TYPE_STRING && i < c->count; i++)
        if (!hive_can_hold(c->type, values[i], 0))
            return fail(err, ERR_INPUT, "a value is %s to name a folder",
                        values[i].len ? "too long" : "empty, and so unable");
    return true;
}

static bool next(batch_source *base, const batch **out, error *err) {
    fitting *f = (fitting *)base;
    const batch *b;
    *out = NULL;
    if (!f->from->next(f->from, &b, err))
        return false;
    if (!b)
        return true;
    batch_clear(&f->fitted);
    column_reserve(&f->fitted.root, b->rows);
    for (size_t i = 0; i < base->schema->child_count; i++) {
        column *to = &f->fitted.root.children[i];
        size_t source = f->plan.sources[i];
        if (source != NO_SOURCE &&
            (!fit_column(f, &b->root.children[source], to, err) ||
             (i - f->plan.first_key < f->plan.key_count && !check_key(to, err))))
            return wrap(err, "column %.200s", to->type->name);
    }
    for (size_t i = 0; i < f->from->schema->child_count; i++)
        if (!f->is_used[i] && has_values(&b->root.children[i]))
            return fail(err, ERR_INPUT, "the table has no column for the values of %.200s",
                        f->from->schema->children[i].name);
    batch_finish(&f->fitted, b->rows);
    *out = &f->fitted;
    return true;
}

static void close_fitting(batch_source *base) {
    fitting *f = (fitting *)base;
    batch_free(&f->fitted);
    buf_free(&f->text);
    free(f->is_used);
    free(f);
}

batch_source *fitting_new(batch_source *from, fitting_plan plan) {
    fitting *f = NEW(fitting);
    *f = (fitting){.base = {plan.schema, next, close_fitting},
                   .from = from,
                   .plan = plan,
                   .is_used = NEW_ARRAY(bool, from->schema->child_count)};
    for (size_t i = 0; i < plan.schema->child_count; i++)
        if (plan.sources[i] != NO_SOURCE)
            f->is_used[plan.sources[i]] = true;
    batch_init(&f->fitted, plan.schema);
    return &f->base;
}
