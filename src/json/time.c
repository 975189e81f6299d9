#include "base/calendar.h"
#include "json/scalar.h"

/* The years 1 to 9999, which every reader of Parquet can show. */
static bool in_range(int128 micros) {
    return micros >= -719162 * MICROS_PER_DAY && micros < 2932897 * MICROS_PER_DAY;
}

/* Checks 8 bytes against a pattern in which '0' stands for any digit. In the result, byte i is the
 * two-digit number that starts at i. */
ALWAYS_INLINE uint64_t digit_pairs(const uint8_t *p, const char *pattern, uint64_t room,
                                   uint64_t *faults) {
    uint64_t digits = load64(p) ^ load64(pattern);
    *faults |= (digits | (digits + room)) & 0x8080808080808080;
    return digits * 10 + (digits >> 8);
}

static int two_digits(const uint8_t *p) {
    return ascii_is_digit(p[0]) && ascii_is_digit(p[1]) ? (p[0] - '0') * 10 + (p[1] - '0') : 100;
}

bool rfc3339_to_timestamp(span text, int64_t *micros) {
    const uint8_t *p = text.ptr, *end = p + text.len;
    if (text.len < 20)
        return false;
    uint64_t faults = 0;
    uint64_t date = digit_pairs(p, "0000-00-", 0x7F76767F76767676, &faults);
    uint64_t time = digit_pairs(p + 11, "00:00:00", 0x76767F76767F7676, &faults);
    civil_date day = {(uint8_t)date * 100 + (uint8_t)(date >> 16), (uint8_t)(date >> 40),
                      two_digits(p + 8)};
    int hour = (uint8_t)time, minute = (uint8_t)(time >> 24), second = (uint8_t)(time >> 48);
    if (faults || (p[10] | 0x20) != 't' || !date_is_valid(day) || hour > 23 || minute > 59 ||
        second > 59)
        return false;

    int64_t fraction = 0;
    p += 19;
    if (*p == '.') {
        int missing = 6;
        for (p++; missing && p < end && ascii_is_digit(*p); p++, missing--)
            fraction = fraction * 10 + (*p - '0');
        if (missing == 6)
            return false;
        fraction *= (int64_t)powers_of_ten[missing];
    }
    if (end - p == 6 && (*p == '+' || *p == '-') && p[3] == ':') {
        int hours = two_digits(p + 1), minutes = two_digits(p + 4);
        if (hours > 23 || minutes > 59)
            return false;
        minute -= (*p == '-' ? -1 : 1) * (hours * 60 + minutes);
    } else if (end - p != 1 || (*p | 0x20) != 'z') {
        return false;
    }
    int64_t seconds = days_from_date(day) * 86400 + (hour * 3600 + minute * 60 + second);
    *micros = seconds * MICROS_PER_SECOND + fraction;
    return in_range(*micros);
}

typedef struct {
    const uint8_t *p, *end;
} cursor;

/* Takes one of the characters, and returns it; or 0. */
static uint8_t take_any(cursor *c, const char *choices) {
    for (; c->p < c->end && *choices; choices++)
        if (*c->p == (uint8_t)*choices)
            return *c->p++;
    return 0;
}

static bool take_number(cursor *c, int fewest_digits, int most_digits, int *out) {
    int digits = 0;
    for (*out = 0; digits < most_digits && c->p < c->end && ascii_is_digit(*c->p); digits++)
        *out = *out * 10 + (*c->p++ - '0');
    return digits >= fewest_digits;
}

static bool take_date(cursor *c, civil_date *d) {
    if (!take_number(c, 4, 4, &d->year))
        return false;
    const char separator[2] = {(char)take_any(c, "-/")};
    int fewest = *separator ? 1 : 2;
    return take_number(c, fewest, 2, &d->month) && take_any(c, separator) == *separator &&
           take_number(c, fewest, 2, &d->day) && d->year > 0 && date_is_valid(*d);
}

static bool at_digit(const cursor *c) {
    return c->p < c->end && ascii_is_digit(*c->p);
}

static bool take_time_of_day(cursor *c, int64_t *micros) {
    int hour, minute, second = 0;
    if (!take_number(c, 1, 2, &hour))
        return false;
    bool has_colons = take_any(c, ":");
    if (!take_number(c, 2, 2, &minute))
        return false;
    bool has_seconds = has_colons ? take_any(c, ":") != 0 : at_digit(c);
    if (has_seconds && !take_number(c, 2, 2, &second))
        return false;
    *micros = (hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND;
    if (has_seconds && take_any(c, ".,")) {
        if (!at_digit(c))
            return false;
        for (int64_t unit = MICROS_PER_SECOND / 10; at_digit(c); unit /= 10)
            *micros += (*c->p++ - '0') * unit;
    }
    /* A leap second runs into the next minute, as it does in POSIX time. */
    return hour <= 23 && minute <= 59 && second <= 60;
}

static bool take_offset(cursor *c, int64_t *micros) {
    take_any(c, " ");
    span rest = span_between(c->p, c->end);
    *micros = 0;
    if (span_equal_fold(rest, SPAN("Z")) || span_equal_fold(rest, SPAN("UTC")) ||
        span_equal_fold(rest, SPAN("GMT")))
        return true;
    uint8_t sign = take_any(c, "+-");
    int hours, minutes = 0;
    if (!sign || !take_number(c, 2, 2, &hours))
        return false;
    if ((take_any(c, ":") || at_digit(c)) && !take_number(c, 2, 2, &minutes))
        return false;
    *micros = (sign == '-' ? -60 : 60) * MICROS_PER_SECOND * (hours * 60 + minutes);
    return c->p == c->end && hours <= 23 && minutes <= 59;
}

static bool read_calendar_time(span text, int64_t *micros, bool *is_utc) {
    cursor c = {text.ptr, text.ptr + text.len};
    civil_date day;
    int64_t time_of_day = 0, offset = 0;
    if (!take_date(&c, &day) ||
        (c.p < c.end && !(take_any(&c, "Tt ") && take_time_of_day(&c, &time_of_day))))
        return false;
    *is_utc = c.p < c.end;
    if (*is_utc && !take_offset(&c, &offset))
        return false;
    *micros = days_from_date(day) * MICROS_PER_DAY + time_of_day - offset;
    return true;
}

/* How many decimals of a second an epoch counts in. */
static unsigned epoch_decimals(int128 size, epoch_unit unit) {
    if (unit)
        return 3 * (unit - EPOCH_SECONDS);
    return size < (int64_t)1e11 ? 0 : size < (int64_t)1e14 ? 3 : size < (int64_t)1e17 ? 6 : 9;
}

bool whole_epoch_to_timestamp(uint64_t epoch, epoch_unit unit, int64_t *micros) {
    unsigned decimals = epoch_decimals(epoch, unit);
    int128 value = decimals == 9 ? epoch / 1000 : epoch * power_of_ten(6 - decimals);
    *micros = (int64_t)value;
    /* Eight digits may be a date. */
    return epoch >= 100000000 && in_range(value);
}

static bool read_epoch(span text, epoch_unit unit, int64_t *micros) {
    int128 millionths;
    if (number_to_scaled(text, 6, &millionths) == FIT_NONE)
        return false;
    unsigned excess = epoch_decimals((millionths < 0 ? -millionths : millionths) / 1000000, unit);
    int128 value = excess ? millionths / power_of_ten(excess) : millionths;
    *micros = (int64_t)value;
    return in_range(value);
}

static bool read_time(span text, int64_t *micros, bool *is_utc) {
    if (read_calendar_time(text, micros, is_utc))
        return in_range(*micros);
    *is_utc = true;
    return read_epoch(text, EPOCH_BY_SIZE, micros);
}

bool text_to_timestamp(span text, const zone *local, epoch_unit unit, int64_t *micros) {
    if (unit && read_epoch(text, unit, micros))
        return true;
    bool is_utc;
    if (!(unit ? read_calendar_time : read_time)(text, micros, &is_utc) || !in_range(*micros))
        return false;
    if (!is_utc)
        *micros = zone_to_utc(local, *micros);
    return in_range(*micros);
}

bool text_to_date(span text, const zone *local, int32_t *days) {
    int64_t micros;
    bool is_utc;
    if (!read_time(text, &micros, &is_utc))
        return false;
    if (is_utc)
        micros = zone_to_local(local, micros);
    *days = (int32_t)floor_divide(micros, MICROS_PER_DAY);
    return in_range(micros);
}
