#include "format/value_text.h"

#include <math.h>

#include "base/base64.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "base/number_text.h"
#include "json/escape.h"

static void add_part(char before, int64_t value, int width, buf *out) {
    buf_add_byte(out, (uint8_t)before);
    digits_text_add((uint128)value, 0, width, out);
}

static void add_date(int64_t days, buf *out) {
    civil_date date = date_from_days(days);
    if (date.year < 0)
        buf_add_byte(out, '-');
    digits_text_add((uint128)abs(date.year), 0, 4, out);
    add_part('-', date.month, 2, out);
    add_part('-', date.day, 2, out);
}

static void add_timestamp(int64_t micros, buf *out) {
    int64_t in_day = (micros % MICROS_PER_DAY + MICROS_PER_DAY) % MICROS_PER_DAY;
    int64_t seconds = in_day / MICROS_PER_SECOND, fraction = in_day % MICROS_PER_SECOND;
    add_date(floor_divide(micros, MICROS_PER_DAY), out);
    add_part('T', seconds / 3600, 2, out);
    add_part(':', seconds / 60 % 60, 2, out);
    add_part(':', seconds % 60, 2, out);
    if (fraction % 1000)
        add_part('.', fraction, 6, out);
    else if (fraction)
        add_part('.', fraction / 1000, 3, out);
    buf_add_byte(out, 'Z');
}

/* SQL keeps the ends of the range for times that are before, or after, all others. */
static void add_time(int64_t value, int64_t infinity, void (*add)(int64_t, buf *), buf *out) {
    if (value >= infinity || value <= -infinity)
        buf_add_text(out, value < 0 ? "-infinity" : "infinity");
    else
        add(value, out);
}

void scalar_text_add(const field *type, const void *value, buf *out) {
    switch (type->kind) {
    case TYPE_STRING:
        buf_add_span(out, *(const span *)value);
        break;
    case TYPE_BINARY:
        base64_add(out, *(const span *)value);
        break;
    case TYPE_BOOLEAN:
        buf_add_span(out, *(const uint8_t *)value ? SPAN("true") : SPAN("false"));
        break;
    case TYPE_BIGINT:
        decimal_text_add(*(const int64_t *)value, 0, out);
        break;
    case TYPE_DECIMAL:
        decimal_text_add(*(const int128 *)value, type->scale, out);
        break;
    case TYPE_FLOAT:
        real_text_add(*(const float *)value, true, out);
        break;
    case TYPE_DOUBLE:
        real_text_add(*(const double *)value, false, out);
        break;
    case TYPE_DATE:
        add_time(*(const int32_t *)value, INT32_MAX, add_date, out);
        break;
    case TYPE_TIMESTAMP:
        add_time(*(const int64_t *)value, INT64_MAX, add_timestamp, out);
        break;
    default:
        decimal_text_add(*(const int32_t *)value, 0, out);
    }
}

void cursor_init(cursor *root, const field *schema) {
    *root = (cursor){.type = schema, .children = NEW_ARRAY(cursor, schema->child_count)};
    for (size_t i = 0; i < schema->child_count; i++) {
        cursor *child = &root->children[i];
        cursor_init(child, &schema->children[i]);
        json_add_string(&child->key, span_of(child->type->name));
        buf_add_byte(&child->key, ':');
    }
}

void cursor_free(cursor *root) {
    for (size_t i = 0; i < root->type->child_count; i++)
        cursor_free(&root->children[i]);
    free(root->children);
    buf_free(&root->key);
}

static void start_at(cursor *c, const column *from) {
    c->column = from;
    c->next = 0;
    for (size_t i = 0; i < c->type->child_count; i++)
        start_at(&c->children[i], &from->children[i]);
}

void cursor_start(cursor *root, const batch *b) {
    start_at(root, &b->root);
}

const void *cursor_take_value(cursor *c) {
    return (const uint8_t *)c->column->values + c->next++ * value_width(c->type->kind);
}

static bool needs_quotes(type_kind kind, const void *value) {
    return kind == TYPE_BINARY || kind == TYPE_DATE || kind == TYPE_TIMESTAMP ||
           (kind == TYPE_FLOAT && !isfinite(*(const float *)value)) ||
           (kind == TYPE_DOUBLE && !isfinite(*(const double *)value));
}

static void take_json_scalar(cursor *c, bool is_key, buf *out) {
    const void *value = cursor_take_value(c);
    if (c->type->kind == TYPE_STRING) {
        json_add_string(out, *(const span *)value);
    } else if (is_key || needs_quotes(c->type->kind, value)) {
        buf_add_byte(out, '"');
        scalar_text_add(c->type, value, out);
        buf_add_byte(out, '"');
    } else {
        scalar_text_add(c->type, value, out);
    }
}

size_t cursor_take_elements(cursor *c, size_t *end) {
    const uint32_t *ends = c->column->values;
    size_t first = c->next ? ends[c->next - 1] : 0;
    *end = ends[c->next++];
    return first;
}

static void take_elements(cursor *c, buf *out) {
    size_t end, first = cursor_take_elements(c, &end);
    bool is_map = c->type->kind == TYPE_MAP;
    buf_add_byte(out, is_map ? '{' : '[');
    for (size_t slot = first; slot < end; slot++) {
        if (slot > first)
            buf_add_byte(out, ',');
        if (is_map) {
            take_json_scalar(&c->children[0], true, out);
            buf_add_byte(out, ':');
        }
        cursor_take_json(&c->children[is_map], slot, out);
    }
    buf_add_byte(out, is_map ? '}' : ']');
}

void cursor_take_json(cursor *c, size_t slot, buf *out) {
    if (cursor_is_null(c, slot))
        buf_add_span(out, SPAN("null"));
    else if (c->type->kind == TYPE_STRUCT)
        cursor_take_object(c, slot, out);
    else if (type_is_nested(c->type->kind))
        take_elements(c, out);
    else
        take_json_scalar(c, false, out);
}

void cursor_take_object(cursor *c, size_t slot, buf *out) {
    buf_add_byte(out, '{');
    for (size_t i = 0; i < c->type->child_count; i++) {
        if (i)
            buf_add_byte(out, ',');
        buf_add_span(out, buf_span(&c->children[i].key));
        cursor_take_json(&c->children[i], slot, out);
    }
    buf_add_byte(out, '}');
}

span cursor_take_text(cursor *c, size_t slot, buf *scratch) {
    if (c->type->kind == TYPE_STRING)
        return *(const span *)cursor_take_value(c);
    scratch->len = 0;
    if (type_is_nested(c->type->kind))
        cursor_take_json(c, slot, scratch);
    else
        scalar_text_add(c->type, cursor_take_value(c), scratch);
    return buf_span(scratch);
}
