#include "json/coerce.h"

#include "base/base64.h"
#include "json/coerce_text.h"

static bool agrees_with_guess(const field *type, json_value value) {
    int64_t micros;
    if (type->origin == ORIGIN_UNTYPED)
        return span_equal(value.text, SPAN("{}")) && value.kind == JSON_OBJECT;
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return value.kind == JSON_BOOLEAN;
    case TYPE_BIGINT:
    case TYPE_DECIMAL:
        return value.kind == JSON_INTEGER;
    case TYPE_DOUBLE:
        return value.kind == JSON_INTEGER || value.kind == JSON_REAL;
    case TYPE_TIMESTAMP:
        return value.kind == JSON_STRING && rfc3339_to_timestamp(value.text, &micros);
    default:
        return value.kind == JSON_STRING;
    }
}

static fit coerce_boolean(column *c, size_t slot, span text) {
    bool is_true = span_equal_fold(text, SPAN("true"));
    if (!is_true && !span_equal_fold(text, SPAN("false")))
        return FIT_NONE;
    COLUMN_PUT(c, slot, uint8_t, is_true);
    return FIT_EXACT;
}

bool store_integer(column *c, size_t slot, int128 value) {
    int128 max = integer_max(c->type->kind);
    if (value > max || value < -max - 1)
        return false;
    if (c->type->kind == TYPE_BIGINT)
        COLUMN_PUT(c, slot, int64_t, (int64_t)value);
    else
        COLUMN_PUT(c, slot, int32_t, (int32_t)value);
    return true;
}

static fit coerce_integer(column *c, size_t slot, span text) {
    int128 value;
    return number_to_scaled(text, 0, &value) == FIT_EXACT && store_integer(c, slot, value)
               ? FIT_EXACT
               : FIT_NONE;
}

static fit coerce_decimal(column *c, size_t slot, span text) {
    int128 value, limit = power_of_ten(c->type->precision);
    if (number_to_scaled(text, c->type->scale, &value) != FIT_EXACT || value >= limit ||
        value <= -limit)
        return FIT_NONE;
    COLUMN_PUT(c, slot, int128, value);
    return FIT_EXACT;
}

static fit coerce_float(column *c, size_t slot, span text) {
    float value;
    fit result = number_to_float(text, &value);
    if (result != FIT_NONE)
        COLUMN_PUT(c, slot, float, value);
    return result;
}

static fit coerce_double(column *c, size_t slot, span text) {
    double value;
    fit result = number_to_double(text, &value);
    if (result != FIT_NONE)
        COLUMN_PUT(c, slot, double, value);
    return result;
}

static fit coerce_binary(column *c, size_t slot, json_value value, arena *text) {
    size_t len;
    if (value.kind != JSON_STRING ||
        !base64_decode(value.text, arena_reserve(text, value.text.len), &len))
        return FIT_NONE;
    COLUMN_PUT(c, slot, span, arena_commit(text, len));
    return FIT_EXACT;
}

static fit coerce_date(column *c, size_t slot, span text, const zone *local) {
    int32_t days;
    if (!text_to_date(text, local, &days))
        return FIT_NONE;
    COLUMN_PUT(c, slot, int32_t, days);
    return FIT_EXACT;
}

static fit coerce_timestamp(column *c, size_t slot, span text, const zone *local) {
    int64_t micros;
    if (!text_to_timestamp(text, local, c->type->epoch, &micros))
        return FIT_NONE;
    COLUMN_PUT(c, slot, int64_t, micros);
    return FIT_EXACT;
}

fit coerce_value(column *c, size_t slot, json_value value, const zone *local, arena *text) {
    if (c->type->origin != ORIGIN_SETTLED && !agrees_with_guess(c->type, value))
        return FIT_NONE;
    switch (c->type->kind) {
    case TYPE_STRING:
        COLUMN_PUT(c, slot, span, value.text);
        return FIT_EXACT;
    case TYPE_BOOLEAN:
        return coerce_boolean(c, slot, value.text);
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT:
    case TYPE_BIGINT:
        return coerce_integer(c, slot, value.text);
    case TYPE_FLOAT:
        return coerce_float(c, slot, value.text);
    case TYPE_DOUBLE:
        return coerce_double(c, slot, value.text);
    case TYPE_DECIMAL:
        return coerce_decimal(c, slot, value.text);
    case TYPE_BINARY:
        return coerce_binary(c, slot, value, text);
    case TYPE_DATE:
        return coerce_date(c, slot, value.text, local);
    case TYPE_TIMESTAMP:
        return coerce_timestamp(c, slot, value.text, local);
    default:
        return FIT_NONE;
    }
}

bool coerce_text(column *c, size_t slot, span text, arena *memory) {
    json_value value = {JSON_STRING, arena_copy(memory, text)};
    return coerce_value(c, slot, value, NULL, memory) != FIT_NONE;
}
