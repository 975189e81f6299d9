/* scalar.h: the values of numbers and times written as text. A number here is a JSON number that
 * may also have a plus sign or leading zeros, as quoted ones do. */
#pragma once

#include "base/span.h"
#include "base/zone.h"
#include "schema/field.h"

typedef enum {
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_INTEGER, /* a number without a point or an exponent */
    JSON_REAL,    /* any other number, NaN and Infinity too */
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
} json_kind;

typedef enum {
    FIT_NONE,    /* it is not that kind of value, or is out of range */
    FIT_EXACT,   /* as nearly as the type promises */
    FIT_ROUNDED, /* digits were lost that the user would miss */
} fit;

extern const uint64_t powers_of_ten[20];

/* 10 to a power of at most 38. */
static inline int128 power_of_ten(unsigned exponent) {
    return (int128)powers_of_ten[exponent / 2] * powers_of_ten[exponent - exponent / 2];
}

/* The number times 10^scale, if that has at most 38 digits. A fraction that remains is cut off. */
fit number_to_scaled(span text, int scale, int128 *out);

/* The nearest value; only an integer counts as rounded. They also take NaN and Infinity. */
fit number_to_double(span text, double *out);
fit number_to_float(span text, float *out);

/* The double nearest to digits / 10^decimals, for at most 19 decimals. */
static inline double decimal_to_double(uint64_t digits, unsigned decimals) {
    uint64_t divisor = powers_of_ten[decimals];
    /* Both are exact as doubles, so the division rounds once. */
    if (LIKELY(digits < (uint64_t)1 << 53))
        return (double)(int64_t)digits / (double)divisor;
    /* Take 62 bits or more of the quotient, with the last one set if there is a remainder. */
    int digits_shift = __builtin_clzll(digits), divisor_shift = __builtin_clzll(divisor);
    uint128 dividend = (uint128)(digits << digits_shift) << 62;
    divisor <<= divisor_shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    quotient |= (uint128)quotient * divisor != dividend;
    union {
        uint64_t bits;
        double value;
    } scale = {(uint64_t)(1023 - 62 + divisor_shift - digits_shift) << 52};
    return (double)(int64_t)quotient * scale.value;
}

/* Only `2024-12-31T15:30:00.123456Z`, with up to 6 decimals, and Z or an offset like +09:00. */
bool rfc3339_to_timestamp(span text, int64_t *micros);

/* A short cut for the usual epochs. Where it is false, text_to_timestamp has the last word. */
bool whole_epoch_to_timestamp(uint64_t epoch, epoch_unit unit, int64_t *micros);

/* Every spelling in docs/schemas.md, epochs too, from the year 1 to 9999. A time without a zone is
 * in `local`, and so is the date of a time that has one. */
bool text_to_timestamp(span text, const zone *local, epoch_unit unit, int64_t *micros);
bool text_to_date(span text, const zone *local, int32_t *days);
