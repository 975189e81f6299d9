#include "table/key_text.h"

#include "base/calendar.h"
#include "base/time_pattern.h"
#include "json/scalar.h"

bool key_text_to_integer(span text, int64_t *out) {
    size_t at = text.len && text.ptr[0] == '-';
    while (at < text.len && ascii_is_digit(text.ptr[at]))
        at++;
    int128 value;
    if (at < text.len || number_to_scaled(text, 0, &value) != FIT_EXACT || value != (int64_t)value)
        return false;
    *out = (int64_t)value;
    return true;
}

static bool fits_type(const field *type, span text) {
    int64_t integer;
    int128 scaled;
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return span_equal_fold(text, SPAN("true")) || span_equal_fold(text, SPAN("false"));
    case TYPE_TINYINT:
        return key_text_to_integer(text, &integer) && integer == (int8_t)integer;
    case TYPE_SMALLINT:
        return key_text_to_integer(text, &integer) && integer == (int16_t)integer;
    case TYPE_INT:
        return key_text_to_integer(text, &integer) && integer == (int32_t)integer;
    case TYPE_BIGINT:
        return key_text_to_integer(text, &integer);
    case TYPE_FLOAT:
        return number_to_float(text, &(float){0}) != FIT_NONE;
    case TYPE_DOUBLE:
        return number_to_double(text, &(double){0}) != FIT_NONE;
    case TYPE_DECIMAL:
        return number_to_scaled(text, type->scale, &scaled) == FIT_EXACT &&
               (scaled < 0 ? -scaled : scaled) < power_of_ten(type->precision);
    default:
        return type->kind == TYPE_STRING;
    }
}

static bool respell_time(const field *type, span pattern, buf *text) {
    static const char *const forms[] = {"yyyy-MM-dd", "yyyy-MM-dd HH:mm:ss",
                                        "yyyy-MM-dd HH:mm:ss.SSSSSS"};
    int64_t micros;
    bool ok = pattern.len && time_pattern_read(pattern, buf_span(text), &micros);
    for (size_t i = 0; !ok && i < COUNT(forms); i++)
        ok = time_pattern_read(span_of(forms[i]), buf_span(text), &micros);
    if (!ok && !rfc3339_to_timestamp(buf_span(text), &micros))
        return false;
    size_t form = type->kind == TYPE_DATE ? 0 : 1 + (micros % MICROS_PER_SECOND != 0);
    text->len = 0;
    time_pattern_write(span_of(forms[form]), micros, text);
    return true;
}

bool key_text_settle(const field *type, span time_pattern, buf *text) {
    return type->kind == TYPE_DATE || type->kind == TYPE_TIMESTAMP
               ? respell_time(type, time_pattern, text)
               : fits_type(type, buf_span(text));
}
