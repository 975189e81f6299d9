#include "json/serde.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/calendar.h"
#include "base/memory.h"
#include "base/time_pattern.h"
#include "json/coerce.h"
#include "json/framing.h"

bool serde_options_check(const serde_options *options, error *err) {
    for (size_t i = 0; i < options->time_pattern_count; i++) {
        const char *pattern = options->time_patterns[i];
        if (strcmp(pattern, "millis") != 0 && !time_pattern_check(span_of(pattern), true, err))
            return wrap(err, "%s", pattern);
    }
    return true;
}

/* OpenX writes an object or array out again: without spaces, and with its keys in lower case. */
static span write_again(span json, bool lowers_keys, arena *text) {
    uint8_t *out = arena_reserve(text, json.len);
    size_t len = 0, string_start = 0;
    bool in_string = false;
    for (size_t i = 0; i < json.len; i++) {
        uint8_t c = json.ptr[i];
        if (!in_string && c == '"')
            string_start = len;
        for (size_t at = string_start; lowers_keys && !in_string && c == ':' && at < len; at++)
            out[at] = ascii_lower(out[at]);
        if (in_string || !is_white_space(c))
            out[len++] = c;
        in_string ^= c == '"';
        if (c == '\\')
            out[len++] = json.ptr[++i];
    }
    return arena_commit(text, len);
}

static bool read_integer(const serde_options *serde, json_value value, int128 *out) {
    if (serde->kind == SERDE_HIVE)
        return value.kind != JSON_STRING && number_to_scaled(value.text, 0, out) != FIT_NONE;
    char *text = text_from_span(value.text), *end;
    errno = 0;
    *out = strtoll(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    bool ok = !errno && end == text + value.text.len && *text && !isspace((uint8_t)*text);
    free(text);
    return ok;
}

static bool read_millis(span text, int64_t *micros) {
    int128 value;
    if (number_to_scaled(text, 3, &value) == FIT_NONE || value != (int64_t)value)
        return false;
    *micros = (int64_t)value;
    return true;
}

static bool read_timestamp(const serde_options *serde, span text, int64_t *micros) {
    if (serde->kind == SERDE_OPENX) {
        int128 value, limit = power_of_ten(12 + 6);
        if (number_to_scaled(text, 6, &value) == FIT_NONE)
            return text_to_timestamp(text, NULL, EPOCH_BY_SIZE, micros);
        *micros = (int64_t)value;
        return (value < limit && value > -limit) || read_millis(text, micros);
    }
    for (size_t i = 0; i < serde->time_pattern_count; i++) {
        const char *pattern = serde->time_patterns[i];
        if (strcmp(pattern, "millis") == 0 ? read_millis(text, micros)
                                           : time_pattern_read(span_of(pattern), text, micros))
            return true;
    }
    return time_pattern_read(SPAN("y-M-d H:m:s"), text, micros) ||
           time_pattern_read(SPAN("y-M-d H:m:s.S"), text, micros);
}

/* OpenX reads a date from the start of the text, so a time of day may follow, in any zone. */
static bool read_date(const serde_options *serde, span text, int64_t *micros) {
    if (serde->kind == SERDE_OPENX) {
        text = trim_json_space(text);
        size_t len = 0;
        for (int dashes = 0; len < text.len; len++)
            if (!ascii_is_digit(text.ptr[len]) && (text.ptr[len] != '-' || ++dashes > 2))
                break;
        text.len = len;
    }
    return time_pattern_read(SPAN("y-M-d"), text, micros);
}

/* Hive rounds half away from zero. */
static bool read_decimal(const field *type, span text, int128 *out) {
    fit result = number_to_scaled(text, type->scale, out);
    int128 finer, limit = power_of_ten(type->precision);
    if (result == FIT_ROUNDED && number_to_scaled(text, type->scale + 1, &finer) != FIT_NONE)
        *out += finer % 10 / 5;
    return result != FIT_NONE && *out < limit && *out > -limit;
}

bool serde_coerce(const serde_options *serde, column *c, size_t slot, json_value value,
                  arena *text) {
    type_kind kind = c->type->kind;
    bool is_openx = serde->kind == SERDE_OPENX;
    int128 number;
    int64_t micros;
    if (value.kind == JSON_ARRAY || value.kind == JSON_OBJECT) {
        if (kind != TYPE_STRING || !is_openx)
            return false;
        value.text = write_again(value.text, !serde->is_case_sensitive, text);
    }
    switch (kind) {
    case TYPE_STRING:
        COLUMN_PUT(c, slot, span, value.text);
        return true;
    case TYPE_BOOLEAN:
        COLUMN_PUT(c, slot, uint8_t, span_equal_fold(value.text, SPAN("true")));
        return true;
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT:
    case TYPE_BIGINT:
        return read_integer(serde, value, &number) && store_integer(c, slot, number);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return (is_openx || value.kind != JSON_STRING) &&
               coerce_value(c, slot, value, NULL, text) != FIT_NONE;
    case TYPE_DECIMAL:
        if (!read_decimal(c->type, value.text, &number))
            return false;
        COLUMN_PUT(c, slot, int128, number);
        return true;
    case TYPE_DATE:
        if (!read_date(serde, value.text, &micros))
            return is_openx;
        COLUMN_PUT(c, slot, int32_t, (int32_t)(micros / MICROS_PER_DAY));
        return true;
    case TYPE_TIMESTAMP:
        if (!read_timestamp(serde, value.text, &micros))
            return false;
        COLUMN_PUT(c, slot, int64_t, micros);
        return true;
    case TYPE_STRUCT:
    case TYPE_MAP:
        return is_openx && !trim_json_space(value.text).len;
    default:
        return false;
    }
}
