#include "base/time_pattern.h"

#include <ctype.h>

#include "base/calendar.h"

/* A run of one letter, or else one byte of text. */
typedef struct {
    uint8_t byte;
    int letters;
} element;

typedef struct {
    span rest;
    bool is_quoted;
} pattern_reader;

static uint8_t take_byte(span *text) {
    text->len--;
    return *text->ptr++;
}

static bool next_element(pattern_reader *r, element *e) {
    while (r->rest.len) {
        *e = (element){.byte = take_byte(&r->rest)};
        if (e->byte == '\'' && !span_starts_with(r->rest, SPAN("'"))) {
            r->is_quoted = !r->is_quoted;
            continue;
        }
        if (e->byte == '\'')
            take_byte(&r->rest);
        else if (!r->is_quoted && isalpha(e->byte))
            for (e->letters = 1; r->rest.len && *r->rest.ptr == e->byte; e->letters++)
                take_byte(&r->rest);
        return true;
    }
    return false;
}

bool time_pattern_check(span pattern, bool is_for_reading, error *err) {
    pattern_reader r = {.rest = pattern};
    for (element e; next_element(&r, &e);) {
        int most = strchr("MdHms", e.byte) ? 2 : 9;
        if (e.letters &&
            (e.letters > most || !strchr(is_for_reading ? "yuYMdHmsSZX" : "yuMdDHmsS", e.byte)))
            return fail(err, ERR_USAGE,
                        "weir does not take %d of the letter %c in a time pattern: it has yyyy, "
                        "MM, dd, HH, mm, ss and the like, and text in single quotes",
                        e.letters, e.byte);
    }
    return !r.is_quoted || fail(err, ERR_USAGE, "a quote in the time pattern is not closed");
}

static int64_t field_of(int64_t micros, element e) {
    int64_t day = floor_divide(micros, MICROS_PER_DAY);
    int64_t second = (micros - day * MICROS_PER_DAY) / MICROS_PER_SECOND;
    civil_date date = date_from_days(day);
    switch (e.byte) {
    case 'M':
        return date.month;
    case 'd':
        return date.day;
    case 'D':
        return day - days_from_date((civil_date){date.year, 1, 1}) + 1;
    case 'H':
        return second / 3600;
    case 'm':
        return second / 60 % 60;
    case 's':
        return second % 60;
    case 'S': {
        int64_t fraction = (micros - day * MICROS_PER_DAY) % MICROS_PER_SECOND * 1000;
        for (int digits = 9; digits > e.letters; digits--)
            fraction /= 10;
        return fraction;
    }
    default:
        return e.letters == 2 ? date.year % 100 : date.year;
    }
}

static void add_padded(buf *out, int value, int width) {
    if (value < 0 || value >= 10000 || (width != 4 && (width != 2 || value >= 100))) {
        buf_printf(out, "%0*d", width, value);
        return;
    }
    /* A date projection writes up to a million times for one query. */
    for (int unit = width == 4 ? 1000 : 10; unit; unit /= 10)
        buf_add_byte(out, (uint8_t)('0' + value / unit % 10));
}

void time_pattern_write(span pattern, int64_t micros, buf *out) {
    pattern_reader r = {.rest = pattern};
    for (element e; next_element(&r, &e);) {
        if (e.letters)
            add_padded(out, (int)field_of(micros, e), e.letters);
        else
            buf_add_byte(out, e.byte);
    }
}

/* Returns how many digits it took. */
static int take_digits(span *text, int most, int *value) {
    int digits = 0;
    for (*value = 0; digits < most && text->len && ascii_is_digit(*text->ptr); digits++)
        *value = *value * 10 + (take_byte(text) - '0');
    return digits;
}

static bool take_offset(span *text, int *minutes) {
    uint8_t sign = text->len ? take_byte(text) : 0;
    int hours;
    if (sign != '+' && sign != '-')
        return sign == 'Z';
    if (take_digits(text, 2, &hours) != 2)
        return false;
    if (span_starts_with(*text, SPAN(":")))
        take_byte(text);
    take_digits(text, 2, minutes);
    *minutes = (sign == '-' ? -1 : 1) * (hours * 60 + *minutes);
    return true;
}

bool time_pattern_read(span pattern, span text, int64_t *micros) {
    static const char letters[] = "MdHmsSD";
    enum { MONTH, DAY, HOUR, MINUTE, SECOND, NANOS, DAY_OF_YEAR, YEAR };
    int fields[] = {[MONTH] = 1, [DAY] = 1, [DAY_OF_YEAR] = -1, [YEAR] = 1970}, offset = 0;
    pattern_reader r = {.rest = pattern};
    for (element e; next_element(&r, &e);) {
        if (!e.letters || e.byte == 'Z' || e.byte == 'X') {
            if (e.letters ? !take_offset(&text, &offset) : !text.len || take_byte(&text) != e.byte)
                return false;
            continue;
        }
        const char *letter = strchr(letters, e.byte);
        int which = letter ? (int)(letter - letters) : YEAR;
        bool is_short_year = which == YEAR && e.letters == 2;
        int digits = take_digits(&text,
                                 which == NANOS                    ? 9
                                 : which == DAY_OF_YEAR            ? 3
                                 : which == YEAR && !is_short_year ? 4
                                                                   : 2,
                                 &fields[which]);
        if (!digits)
            return false;
        for (; which == NANOS && digits < 9; digits++)
            fields[NANOS] *= 10;
        fields[YEAR] += is_short_year ? 2000 : 0;
    }
    civil_date date = {fields[YEAR], fields[MONTH], fields[DAY]};
    if (fields[DAY_OF_YEAR] >= 0)
        date =
            date_from_days(days_from_date((civil_date){date.year, 1, 1}) + fields[DAY_OF_YEAR] - 1);
    int64_t seconds = fields[HOUR] * 3600 + (fields[MINUTE] - offset) * 60 + fields[SECOND];
    *micros =
        days_from_date(date) * MICROS_PER_DAY + seconds * MICROS_PER_SECOND + fields[NANOS] / 1000;
    return !text.len && date.year == fields[YEAR] && date_is_valid(date) && fields[HOUR] < 24 &&
           fields[MINUTE] < 60 && fields[SECOND] < 60;
}
