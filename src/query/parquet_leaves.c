#include "query/parquet_leaves.h"

#include <inttypes.h>

#include "base/calendar.h"
#include "format/value_text.h"

enum { JULIAN_1970 = 2440588, INT96_BYTES = 12, BILLION = 1000000000 };
/* A byte is worth under three digits. */
enum { MAX_WIDE_BYTES = MAX_WIDE_DIGITS / 3 };

bool leaf_is_read_as(parquet_leaf leaf, const field *type) {
    switch (leaf.kind) {
    case LEAF_LOCAL_TIME:
        return type->kind == TYPE_TIMESTAMP;
    case LEAF_NANOS:
    case LEAF_LOCAL_NANOS:
    case LEAF_DAY_NANOS:
        return type->kind == TYPE_BIGINT;
    case LEAF_INT96:
    case LEAF_WIDE_DECIMAL:
        return type->kind == TYPE_BINARY;
    default:
        return true;
    }
}

typedef struct {
    int64_t micros;
    int nanos; /* after that, 0 to 999 */
} instant;

static instant instant_at(parquet_leaf leaf, const column *read, size_t index) {
    int64_t nanos = 0;
    uint64_t days = 0;
    if (leaf.kind == LEAF_LOCAL_TIME)
        return (instant){((const int64_t *)read->values)[index], 0};
    if (leaf.kind != LEAF_INT96) {
        nanos = ((const int64_t *)read->values)[index];
    } else {
        span bytes = ((const span *)read->values)[index];
        assert(bytes.len == INT96_BYTES);
        nanos = (int64_t)load64(bytes.ptr);
        days = (uint64_t)(int32_t)load32(bytes.ptr + 8) - JULIAN_1970;
    }
    /* Spark lets the farthest times wrap around, and this takes them back. */
    uint64_t micros = days * MICROS_PER_DAY + (uint64_t)floor_divide(nanos, 1000);
    return (instant){(int64_t)micros, (int)(nanos % 1000 + 1000) % 1000};
}

bool leaf_needs_text(parquet_leaf leaf, const column *read) {
    for (size_t i = 0; i < read->count; i++)
        if (instant_at(leaf, read, i).nanos)
            return true;
    return false;
}

void leaf_set_type(parquet_leaf leaf, bool needs_text, field *type) {
    if (leaf.kind == LEAF_PLAIN || leaf.kind == LEAF_LOCAL_TIME)
        return;
    type->kind = leaf_has_nanos(leaf) && !needs_text ? TYPE_TIMESTAMP : TYPE_STRING;
    type->origin = leaf.kind == LEAF_NULL ? ORIGIN_UNTYPED : ORIGIN_SETTLED;
}

/* Always with nine decimals, so that the texts sort as the times do. */
static void add_instant(instant time, buf *out) {
    int64_t fraction = (time.micros % MICROS_PER_SECOND + MICROS_PER_SECOND) % MICROS_PER_SECOND;
    int64_t whole = time.micros < INT64_MIN + fraction ? INT64_MIN : time.micros - fraction;
    scalar_text_add(&(field){.kind = TYPE_TIMESTAMP}, &whole, out);
    out->len--;
    buf_printf(out, ".%06" PRId64 "%03dZ", fraction, time.nanos);
}

static void add_time_of_day(int64_t nanos, buf *out) {
    int64_t seconds = nanos / BILLION;
    buf_printf(out, "%02" PRId64 ":%02" PRId64 ":%02" PRId64 ".%09" PRId64, seconds / 3600,
               seconds / 60 % 60, seconds % 60, nanos % BILLION);
}

static bool add_wide_decimal(span bytes, size_t scale, buf *out, error *err) {
    if (bytes.len > MAX_WIDE_BYTES || scale > MAX_WIDE_DIGITS)
        return fail(err, ERR_INPUT, "it has a decimal of hundreds of digits");
    bool is_negative = bytes.len && *bytes.ptr >= 0x80;
    uint8_t digits[MAX_WIDE_DIGITS + 1] = {0}; /* lowest first */
    size_t count = 0, lowest = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned carry = is_negative ? 255U - bytes.ptr[i] + (i + 1 == bytes.len) : bytes.ptr[i];
        size_t at = 0;
        for (; at < count || carry; at++, carry /= 10) {
            carry += digits[at] * 256U;
            digits[at] = (uint8_t)(carry % 10);
        }
        count = at;
    }
    while (lowest < scale && !digits[lowest])
        lowest++;
    buf_add_text(out, is_negative ? "-" : "");
    for (size_t at = MAX(count, scale + 1); at-- > lowest;) {
        buf_add_text(out, at + 1 == scale ? "." : "");
        buf_add_byte(out, (uint8_t)('0' + digits[at]));
    }
    return true;
}

static instant instant_in(const zone *local, parquet_leaf leaf, const column *read, size_t index) {
    instant time = instant_at(leaf, read, index);
    /* The ends of the range stand for infinity, which no zone moves. */
    bool is_finite = time.micros > INT64_MIN / 2 && time.micros < INT64_MAX / 2;
    if ((leaf.kind == LEAF_LOCAL_TIME || leaf.kind == LEAF_LOCAL_NANOS) && is_finite)
        time.micros = zone_to_utc(local, time.micros);
    return time;
}

bool leaf_restore(parquet_leaf leaf, const column *read, const field *type, const zone *local,
                  buf *values, arena *text, error *err) {
    if (leaf.kind == LEAF_NULL)
        return !read->count || fail(err, ERR_INPUT, "it has values in a column without a type");
    buf one = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < read->count; i++) {
        if (type->kind == TYPE_TIMESTAMP) {
            buf_add(values, &(int64_t){instant_in(local, leaf, read, i).micros}, sizeof(int64_t));
            continue;
        }
        one.len = 0;
        if (leaf.kind == LEAF_WIDE_DECIMAL)
            ok = add_wide_decimal(((const span *)read->values)[i], leaf.scale, &one, err);
        else if (leaf.kind == LEAF_DAY_NANOS)
            add_time_of_day(((const int64_t *)read->values)[i], &one);
        else
            add_instant(instant_in(local, leaf, read, i), &one);
        span value = ok ? arena_copy(text, buf_span(&one)) : SPAN("");
        buf_add(values, &value, sizeof value);
    }
    buf_free(&one);
    return ok;
}
