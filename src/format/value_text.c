#include "format/value_text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/base64.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "json/escape.h"

/* Appends `value` / 10^scale, with `scale` decimals and at least `width` digits in all. */
static void add_digits(uint128 value, int scale, int width, buf *out) {
    char text[48], *end = text + sizeof text, *p = end;
    for (; value > UINT64_MAX; value /= 10)
        *--p = (char)('0' + (int)(value % 10));
    uint64_t rest = (uint64_t)value;
    /* Four at a time, since each division waits for the one before. */
    for (; rest >= 10000; rest /= 10000) {
        unsigned four = (unsigned)(rest % 10000);
        p -= 4;
        p[0] = (char)('0' + four / 1000);
        p[1] = (char)('0' + four / 100 % 10);
        p[2] = (char)('0' + four / 10 % 10);
        p[3] = (char)('0' + four % 10);
    }
    for (; rest || end - p < width; rest /= 10)
        *--p = (char)('0' + rest % 10);
    buf_add(out, p, (size_t)(end - p - scale));
    if (scale) {
        buf_add_byte(out, '.');
        buf_add(out, end - scale, (size_t)scale);
    }
}

static void add_decimal(int128 value, int scale, buf *out) {
    if (value < 0)
        buf_add_byte(out, '-');
    add_digits(value < 0 ? -(uint128)value : (uint128)value, scale, scale + 1, out);
}

/* Most doubles in events were written with few decimals. Dividing two exact doubles rounds as
 * reading their decimal quotient does, so those can be recognised without printing them. */
static bool add_short_double(double magnitude, buf *out) {
    double power = 10;
    for (int scale = 1; scale <= 18 && magnitude * power < 1e15; scale++) {
        int64_t digits = (int64_t)(magnitude * power + 0.5);
        if ((double)digits / power == magnitude) {
            add_decimal(digits, scale, out);
            return true;
        }
        power *= 10;
    }
    return false;
}

enum { REAL_BYTES = 32 };

/* Whether `shown`, to so many digits, reads back as `value`. */
static bool prints_as(long double shown, int digits, double value, bool is_float,
                      char text[REAL_BYTES]) {
    snprintf(text, REAL_BYTES, "%.*Lg", digits, shown);
    return (is_float ? strtof(text, NULL) : strtod(text, NULL)) == value;
}

static void add_real(double value, bool is_float, buf *out) {
    if (signbit(value) && !isnan(value))
        buf_add_byte(out, '-');
    double magnitude = fabs(value);
    if (!isfinite(value)) {
        buf_add_text(out, isnan(value) ? "NaN" : "Infinity");
        return;
    }
    if (!is_float && (magnitude >= 1e-5 || magnitude == 0) && add_short_double(magnitude, out))
        return;
    /* Below the least normal number, fewer digits than usual tell values apart. */
    int digits = magnitude < (is_float ? FLT_MIN : DBL_MIN) ? 1 : is_float ? FLT_DIG : DBL_DIG;
    /* What reads as a power of two reaches twice as far above it as below, so the nearest number of
     * some length may fall outside where the one nearest to the middle does not. */
    int exponent;
    bool is_power = frexp(magnitude, &exponent) == 0.5;
    long double middle =
        magnitude + ldexpl(1, exponent - (is_float ? FLT_MANT_DIG : DBL_MANT_DIG) - 3);
    char text[REAL_BYTES];
    while (!prints_as(magnitude, digits, magnitude, is_float, text) &&
           !(is_power && prints_as(middle, digits, magnitude, is_float, text)))
        digits++;
    buf_add_text(out, text);
    if (!strpbrk(text, ".e"))
        buf_add_text(out, ".0");
}

static void add_part(char before, int64_t value, int width, buf *out) {
    buf_add_byte(out, (uint8_t)before);
    add_digits((uint128)value, 0, width, out);
}

static void add_date(int64_t days, buf *out) {
    civil_date date = date_from_days(days);
    if (date.year < 0)
        buf_add_byte(out, '-');
    add_digits((uint128)abs(date.year), 0, 4, out);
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
        add_decimal(*(const int64_t *)value, 0, out);
        break;
    case TYPE_DECIMAL:
        add_decimal(*(const int128 *)value, type->scale, out);
        break;
    case TYPE_FLOAT:
        add_real(*(const float *)value, true, out);
        break;
    case TYPE_DOUBLE:
        add_real(*(const double *)value, false, out);
        break;
    case TYPE_DATE:
        add_time(*(const int32_t *)value, INT32_MAX, add_date, out);
        break;
    case TYPE_TIMESTAMP:
        add_time(*(const int64_t *)value, INT64_MAX, add_timestamp, out);
        break;
    default:
        add_decimal(*(const int32_t *)value, 0, out);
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

static const void *take_value(cursor *c) {
    return (const uint8_t *)c->column->values + c->next++ * value_width(c->type->kind);
}

static bool needs_quotes(type_kind kind, const void *value) {
    return kind == TYPE_BINARY || kind == TYPE_DATE || kind == TYPE_TIMESTAMP ||
           (kind == TYPE_FLOAT && !isfinite(*(const float *)value)) ||
           (kind == TYPE_DOUBLE && !isfinite(*(const double *)value));
}

static void take_json_scalar(cursor *c, bool is_key, buf *out) {
    const void *value = take_value(c);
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

static void take_elements(cursor *c, buf *out) {
    const uint32_t *ends = c->column->values;
    size_t first = c->next ? ends[c->next - 1] : 0, end = ends[c->next++];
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
        return *(const span *)take_value(c);
    scratch->len = 0;
    if (type_is_nested(c->type->kind))
        cursor_take_json(c, slot, scratch);
    else
        scalar_text_add(c->type, take_value(c), scratch);
    return buf_span(scratch);
}
