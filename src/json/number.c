#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "schema/field.h"
#include "json/scalar.h"

const uint64_t powers_of_ten[20] = {1,
                                    10,
                                    100,
                                    1000,
                                    10000,
                                    100000,
                                    1000000,
                                    10000000,
                                    100000000,
                                    1000000000,
                                    10000000000,
                                    100000000000,
                                    1000000000000,
                                    10000000000000,
                                    100000000000000,
                                    1000000000000000,
                                    10000000000000000,
                                    100000000000000000,
                                    1000000000000000000,
                                    10000000000000000000U};

typedef struct {
    bool negative, is_integer;
    span whole, fraction; /* digits; `whole` without leading zeros */
    int64_t exponent;
} number_parts;

static span take_digits(const uint8_t **at, const uint8_t *end) {
    const uint8_t *start = *at;
    while (*at < end && ascii_is_digit(**at))
        ++*at;
    return span_between(start, *at);
}

static bool take_sign(const uint8_t **at, const uint8_t *end) {
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

static bool split_number(span text, number_parts *n) {
    const uint8_t *p = text.ptr, *end = p + text.len;
    *n = (number_parts){.negative = take_sign(&p, end)};
    n->whole = take_digits(&p, end);
    n->is_integer = p == end;
    if (p < end && *p == '.') {
        p++;
        n->fraction = take_digits(&p, end);
    }
    if (!n->whole.len && !n->fraction.len)
        return false;
    while (n->whole.len && *n->whole.ptr == '0')
        n->whole = (span){n->whole.ptr + 1, n->whole.len - 1};
    if (p < end && ascii_lower(*p) == 'e') {
        p++;
        bool negative = take_sign(&p, end);
        span digits = take_digits(&p, end);
        if (!digits.len)
            return false;
        /* Past any number of digits that a record can hold, a larger exponent changes nothing. */
        for (size_t i = 0; i < digits.len && n->exponent < INT32_MAX; i++)
            n->exponent = n->exponent * 10 + (digits.ptr[i] - '0');
        n->exponent = negative ? -n->exponent : n->exponent;
    }
    return p == end;
}

static fit parts_to_scaled(const number_parts *n, int scale, int128 *out) {
    const int128 full = power_of_ten(MAX_DECIMAL_PRECISION - 1);
    int64_t wanted = (int64_t)n->whole.len + n->exponent + scale;
    int128 value = 0;
    fit result = FIT_EXACT;
    for (size_t i = 0; i < n->whole.len + n->fraction.len; i++, wanted--) {
        int digit = (i < n->whole.len ? n->whole.ptr[i] : n->fraction.ptr[i - n->whole.len]) - '0';
        if (wanted <= 0)
            result = digit ? FIT_ROUNDED : result;
        else if (value >= full)
            return FIT_NONE;
        else
            value = value * 10 + digit;
    }
    for (; value && wanted > 0; wanted--) {
        if (value >= full)
            return FIT_NONE;
        value *= 10;
    }
    *out = n->negative ? -value : value;
    return result;
}

fit number_to_scaled(span text, int scale, int128 *out) {
    number_parts n;
    return split_number(text, &n) ? parts_to_scaled(&n, scale, out) : FIT_NONE;
}

static bool read_special(span text, double *out) {
    const uint8_t *p = text.ptr, *end = p + text.len;
    bool negative = take_sign(&p, end);
    span word = span_between(p, end);
    if (span_equal_fold(word, SPAN("Infinity")) || span_equal_fold(word, SPAN("Inf")))
        *out = negative ? -INFINITY : INFINITY;
    else if (span_equal_fold(text, SPAN("NaN")))
        *out = NAN;
    else
        return false;
    return true;
}

static bool holds_integer(double value, const number_parts *n) {
    int128 exact;
    if (parts_to_scaled(n, 0, &exact) != FIT_NONE)
        return (int128)value == exact;
    char digits[400];
    snprintf(digits, sizeof digits, "%.0f", fabs(value));
    return span_equal(span_of(digits), n->whole);
}

static fit number_to_binary(span text, bool single, double *out) {
    number_parts n;
    if (!split_number(text, &n))
        return read_special(text, out) ? FIT_EXACT : FIT_NONE;
    char *terminated = text_from_span(text);
    *out = single ? strtof(terminated, NULL) : strtod(terminated, NULL);
    free(terminated);
    if (isinf(*out))
        return FIT_NONE;
    return !n.is_integer || holds_integer(*out, &n) ? FIT_EXACT : FIT_ROUNDED;
}

fit number_to_double(span text, double *out) {
    return number_to_binary(text, false, out);
}

fit number_to_float(span text, float *out) {
    double value = 0;
    fit result = number_to_binary(text, true, &value);
    *out = (float)value;
    return result;
}
