/* Scalars to and from text, as BigQuery's casts have them. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number_text.h"
#include "query/bigquery/library/library.h"
#include "json/scalar.h"
#include "json/utf8.h"

/* Gives a copy without white space at its ends, which ends in NUL and is padded. It stays in
 * `scratch` until more is appended. */
static span trimmed_copy(span text, buf *scratch) {
    text = trim_white_space(text);
    buf_add_span(scratch, text);
    buf_text(scratch);
    scratch->len = 0;
    return (span){scratch->ptr, text.len};
}

static bool is_hexadecimal(span number) {
    const uint8_t *digits = number.ptr + (*number.ptr == '-' || *number.ptr == '+');
    return digits[0] == '0' && ascii_lower(digits[1]) == 'x';
}

static native_result read_integer(const span *arguments, buf *out, error *err) {
    span text = trimmed_copy(arguments[0], out);
    char *end;
    errno = 0;
    int64_t value = strtoll((const char *)text.ptr, &end, is_hexadecimal(text) ? 16 : 10);
    if (errno || !text.len || end != (const char *)text.ptr + text.len)
        return native_fail(err, "is not an INT64", arguments[0]);
    return give_integer(value, out);
}

static native_result read_real(const span *arguments, buf *out, error *err) {
    span text = trimmed_copy(arguments[0], out);
    char *end;
    double value = strtod((const char *)text.ptr, &end);
    if (!text.len || is_hexadecimal(text) || end != (const char *)text.ptr + text.len)
        return native_fail(err, "is not a FLOAT64", arguments[0]);
    return give_real(value, out);
}

enum { NUMERIC_SCALE = 9, NUMERIC_DIGITS = 38, MAX_EXPONENT = 1000000000 };

/* Sets `value` to the number times 10^9, rounded half away from zero. */
static bool read_scaled(span text, int128 *value) {
    bool is_negative = take_prefix(&text, "-");
    if (!is_negative)
        take_prefix(&text, "+");
    const char *digits = (const char *)text.ptr;
    long whole = (long)strspn(digits, "0123456789"), has_point = digits[whole] == '.';
    long count = whole + (has_point ? (long)strspn(digits + whole + 1, "0123456789") : 0);
    const char *rest = digits + count + has_point;
    char *end = (char *)rest;
    bool has_exponent = ascii_lower((uint8_t)*rest) == 'e' && !isspace((uint8_t)rest[1]);
    long exponent = has_exponent ? strtol(rest + 1, &end, 10) : 0;
    if (!count || end != digits + text.len || (has_exponent && end == rest + 1))
        return false;
    long kept = whole + MAX(MIN(exponent, MAX_EXPONENT), -MAX_EXPONENT) + NUMERIC_SCALE;
    *value = 0;
    for (long i = 0; i <= kept && (i < count || *value); i++) {
        int digit = i < count ? digits[i + (i >= whole)] - '0' : 0;
        if (i < kept && *value >= power_of_ten(NUMERIC_DIGITS - 1))
            return false;
        *value = i < kept ? *value * 10 + digit : *value + (digit >= 5);
    }
    bool fits = *value < power_of_ten(NUMERIC_DIGITS);
    *value = is_negative ? -*value : *value;
    return fits;
}

/* Gives text that DuckDB reads exactly. */
static native_result read_numeric(const span *arguments, buf *out, error *err) {
    int128 value;
    if (!read_scaled(trimmed_copy(arguments[0], out), &value))
        return native_fail(err, "is not a NUMERIC", arguments[0]);
    decimal_text_add(value, NUMERIC_SCALE, out);
    return NATIVE_VALUE;
}

static native_result read_bool(const span *arguments, buf *out, error *err) {
    bool is_true = span_equal_fold(arguments[0], SPAN("true"));
    return is_true || span_equal_fold(arguments[0], SPAN("false"))
               ? give_integer(is_true, out)
               : native_fail(err, "is not a BOOL", arguments[0]);
}

static native_result rounded_integer(const span *arguments, buf *out, error *err) {
    double value = round(real_of(arguments[0]));
    return value >= -0x1p63 && value < 0x1p63
               ? give_integer((int64_t)value, out)
               : native_error(err, "%g does not fit in an INT64", value);
}

void bigquery_real_add(double value, buf *out) {
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    buf_add_text(out, isnan(value) ? "nan" : value == 0 ? "0" : text);
}

static native_result real_text(const span *arguments, buf *out, error *err) {
    (void)err;
    bigquery_real_add(real_of(arguments[0]), out);
    return NATIVE_VALUE;
}

/* From DuckDB's text, which has every decimal, and may have no digit before the point. */
static native_result decimal_text(const span *arguments, buf *out, error *err) {
    (void)err;
    span text = arguments[0];
    buf_add_text(out, take_prefix(&text, "-") ? "-" : "");
    buf_add_text(out, span_starts_with(text, SPAN(".")) ? "0" : "");
    if (memchr(text.ptr, '.', text.len)) {
        while (text.ptr[text.len - 1] == '0')
            text.len--;
        text.len -= text.ptr[text.len - 1] == '.';
    }
    buf_add_span(out, text);
    return NATIVE_VALUE;
}

static native_result utf8_text(const span *arguments, buf *out, error *err) {
    buf_add_span(out, arguments[0]);
    return ISA_CALL(utf8_is_valid)(buf_span(out)) ? NATIVE_VALUE
                                                  : native_error(err, "these BYTES are not UTF-8");
}

static const native_function natives[] = {
    {"read_integer", "s:i", read_integer},
    {"read_real", "s:f", read_real},
    {"read_numeric", "s:s", read_numeric},
    {"read_bool", "s:i", read_bool},
    {"rounded_integer", "f:i", rounded_integer},
    {"real_text", "f:s", real_text, true},
    {"decimal_text", "s:s", decimal_text, true},
    {"utf8_text", "b:s", utf8_text},
    {0},
};

const function_family bigquery_casts = {NULL, NULL, natives};
