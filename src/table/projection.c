#include "table/projection.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <strings.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/time_pattern.h"
#include "base/trim.h"
#include "table/key_text.h"

typedef struct projected_key {
    const field *column;
    projected_kind kind;
    span *values;
    size_t value_count;
    span format;
    int64_t first, last; /* integers, or microseconds */
    int64_t interval, digits;
    const struct time_unit *unit; /* of the interval */
    bool is_ordered;              /* its values sort as text */
    bool splits_days;             /* it is a date, with several folders for one value */
} projected_key;

enum { MAX_DIGITS = 64, MAX_TIME_INTERVAL = 1000000000 };

static const struct time_unit {
    const char *name, *letters; /* a format with one of the letters tells such units apart */
    int64_t months, micros;
} units[] = {
    {"YEAR", "yu", 12, 0},
    {"MONTH", "M", 1, 0},
    {"WEEK", "", 0, 7 * MICROS_PER_DAY},
    {"DAY", "dD", 0, MICROS_PER_DAY},
    {"HOUR", "H", 0, MICROS_PER_HOUR},
    {"MINUTE", "m", 0, 60 * MICROS_PER_SECOND},
    {"SECOND", "s", 0, MICROS_PER_SECOND},
    {"MILLI", "S", 0, 1000},
};

static const struct time_unit *unit_named(const char *name) {
    for (size_t i = 0; i < COUNT(units); i++)
        if (strncasecmp(name, units[i].name, strlen(units[i].name)) == 0)
            return &units[i];
    return NULL;
}

/* A day that the new month lacks becomes its last. */
static int64_t time_add(int64_t time, int64_t count, const struct time_unit *unit) {
    if (!unit->months)
        return time + count * unit->micros;
    int64_t day = floor_divide(time, MICROS_PER_DAY);
    civil_date date = date_from_days(day);
    int64_t month = date.year * INT64_C(12) + date.month - 1 + count * unit->months;
    date.year = (int)floor_divide(month, 12);
    date.month = (int)(month - date.year * INT64_C(12)) + 1;
    date.day = MIN(date.day, days_in_month(date.year, date.month));
    return time + (days_from_date(date) - day) * MICROS_PER_DAY;
}

static int64_t time_truncate(int64_t time, const struct time_unit *unit) {
    if (!unit->months)
        return floor_divide(time, unit->micros) * unit->micros;
    civil_date date = date_from_days(floor_divide(time, MICROS_PER_DAY));
    return days_from_date((civil_date){date.year, unit->months > 1 ? 1 : date.month, 1}) *
           MICROS_PER_DAY;
}

static const char *parameter(const projection *p, const char *name) {
    const char *each;
    json_t *value;
    json_object_foreach(json_object_get(p->input, "Parameters"), each, value) {
        if (strcasecmp(each, name) == 0)
            return json_string_value(value);
    }
    return NULL;
}

static const char *property(const projection *p, const projected_key *k, const char *name) {
    char *whole = text_format("projection.%s.%s", k->column->name, name);
    const char *value = parameter(p, whole);
    free(whole);
    return value;
}

static bool refuse(const projected_key *k, const char *name, const char *expected, error *err) {
    return fail(err, ERR_USAGE, "projection.%s.%s must be %s", k->column->name, name, expected);
}

/* NOW, or NOW and an offset such as `-3YEARS`. */
static bool read_relative_time(span text, int64_t *out) {
    char *copy = text_from_span(text), sign[2], digits[10], name[16];
    int fields = sscanf(copy + strlen("NOW"), " %1[+-] %9[0-9] %15s", sign, digits, name);
    free(copy);
    *out = clock_now();
    const struct time_unit *unit = fields == 3 ? unit_named(name) : NULL;
    if (!unit)
        return fields == EOF;
    int64_t count = strtol(digits, NULL, 10);
    /* Years have four digits. */
    if (unit->months ? count * unit->months > 24000
                     : count > 730000 * MICROS_PER_DAY / unit->micros)
        return false;
    *out = time_add(*out, *sign == '-' ? -count : count, unit);
    return true;
}

static bool read_bound(const projected_key *k, span text, int64_t *out) {
    text = span_trim(text);
    if (k->kind == INTEGERS)
        return key_text_to_integer(text, out);
    if (text.len >= 3 && span_equal_fold((span){text.ptr, 3}, SPAN("NOW")))
        return read_relative_time(text, out);
    return time_pattern_read(k->format, text, out);
}

static bool read_range(const projection *p, projected_key *k, error *err) {
    const char *range = property(p, k, "range"), *comma = range ? strchr(range, ',') : NULL;
    return (comma &&
            read_bound(k, (span){(const uint8_t *)range, (size_t)(comma - range)}, &k->first) &&
            read_bound(k, span_of(comma + 1), &k->last)) ||
           refuse(k, "range",
                  k->kind == INTEGERS ? "two integers, as in 1,99"
                                      : "two times, each in the key's format or like NOW-3DAYS",
                  err);
}

static bool read_interval(const projection *p, projected_key *k, error *err) {
    const char *interval = property(p, k, "interval");
    k->interval = 1;
    return !interval ||
           (key_text_to_integer(span_trim(span_of(interval)), &k->interval) && k->interval >= 1 &&
            (k->kind == INTEGERS || k->interval <= MAX_TIME_INTERVAL)) ||
           refuse(k, "interval", "a positive integer", err);
}

static bool read_integers(const projection *p, projected_key *k, error *err) {
    const char *digits = property(p, k, "digits");
    k->kind = INTEGERS;
    if (digits && (!key_text_to_integer(span_trim(span_of(digits)), &k->digits) || k->digits < 0 ||
                   k->digits > MAX_DIGITS))
        return refuse(k, "digits", "an integer from 0 to 64", err);
    if (!read_interval(p, k, err) || !read_range(p, k, err))
        return false;
    k->is_ordered = k->first >= 0 && snprintf(NULL, 0, "%" PRId64, k->last) <= MAX(k->digits, 1);
    return true;
}

/* Sets `is_ordered`, and gives the smallest unit that the format shows. */
static const struct time_unit *study_format(projected_key *k) {
    buf letters = {0};
    bool is_quoted = false;
    for (size_t i = 0; i < k->format.len; i++) {
        is_quoted ^= k->format.ptr[i] == '\'';
        if (!is_quoted && isalpha(k->format.ptr[i]))
            buf_add_byte(&letters, k->format.ptr[i]);
    }
    k->is_ordered = letters.len >= 4 && letters.len % 2 == 0 &&
                    span_starts_with(SPAN("yyyyMMddHHmmss"), buf_span(&letters));
    const struct time_unit *finest = units;
    for (size_t i = 0; i < COUNT(units); i++)
        if (strpbrk(buf_text(&letters), units[i].letters))
            finest = &units[i];
    buf_free(&letters);
    return finest;
}

static bool is_under_a_day(int64_t count, const struct time_unit *unit) {
    return !unit->months && (int128)count * unit->micros < MICROS_PER_DAY;
}

static bool read_times(const projection *p, projected_key *k, error *err) {
    const char *pattern = property(p, k, "format"), *unit = property(p, k, "interval.unit");
    if (!pattern)
        return refuse(k, "format", "a pattern, as in yyyy/MM/dd", err);
    k->kind = TIMES;
    k->format = span_of(pattern);
    if (!time_pattern_check(k->format, false, err))
        return wrap(err, "projection.%s.format", k->column->name);
    const struct time_unit *finest = study_format(k);
    k->unit = unit ? unit_named(unit + strspn(unit, " ")) : finest;
    if (!k->unit)
        return refuse(k, "interval.unit",
                      "YEARS, MONTHS, WEEKS, DAYS, HOURS, MINUTES, SECONDS or MILLISECONDS", err);
    if (!read_interval(p, k, err) || !read_range(p, k, err))
        return false;
    k->splits_days = k->column->kind == TYPE_DATE && is_under_a_day(1, finest) &&
                     is_under_a_day(k->interval, k->unit);
    k->first = time_truncate(k->first, finest);
    k->last = time_add(time_truncate(k->last, finest), 1, finest) - 1;
    return true;
}

static bool read_values(const projection *p, projected_key *k, error *err) {
    k->kind = AMONG_VALUES;
    for (const char *at = property(p, k, "values"); at;) {
        size_t len = strcspn(at, ",");
        *PUSH(k->values, k->value_count) = (span){(const uint8_t *)at, len};
        at = at[len] ? at + len + 1 : NULL;
    }
    return k->values || refuse(k, "values", "a list, as in a,b,c", err);
}

static bool read_key(const projection *p, projected_key *k, error *err) {
    const char *given = property(p, k, "type");
    span type = span_trim(span_of(given ? given : ""));
    if (span_equal_fold(type, SPAN("integer")))
        return read_integers(p, k, err);
    if (span_equal_fold(type, SPAN("date")))
        return read_times(p, k, err);
    if (span_equal_fold(type, SPAN("enum")))
        return read_values(p, k, err);
    return span_equal_fold(type, SPAN("injected")) ||
           refuse(k, "type", "enum, integer, date or injected", err);
}

size_t projection_take_key(const field *keys, const char **template) {
    const char *start = *template + strlen("${");
    span name = {(const uint8_t *)start, strcspn(start, "}")};
    bool is_closed = start[name.len];
    *template = start + name.len + is_closed;
    for (size_t i = 0; is_closed && i < keys->child_count; i++)
        if (span_equal_fold(name, span_of(keys->children[i].name)))
            return i;
    return SIZE_MAX;
}

static bool read_template(projection *p, const field *keys, error *err) {
    const char *given = parameter(p, "storage.location.template");
    if (!given || !*given)
        return true;
    p->template = text_format("%s%s", given, given[strlen(given) - 1] == '/' ? "" : "/");
    bool *is_used = NEW_ARRAY(bool, keys->child_count), ok = true;
    for (const char *at = given, *start; ok && (at = start = strstr(at, "${"));) {
        size_t key = projection_take_key(keys, &at);
        if (key == SIZE_MAX)
            ok = fail(err, ERR_USAGE, "%.*s is not a partition key", (int)(at - start), start);
        else
            is_used[key] = true;
    }
    for (size_t i = 0; ok && i < keys->child_count; i++)
        ok = is_used[i] || fail(err, ERR_USAGE, "it has no ${%s}", keys->children[i].name);
    free(is_used);
    return ok || wrap(err, "storage.location.template");
}

bool projection_read(const table_def *t, projection *out, error *err) {
    const field *keys = &t->partition_keys;
    *out = (projection){.keys = NEW_ARRAY(projected_key, keys->child_count),
                        .key_count = keys->child_count,
                        .input = t->glue ? json_loads(t->glue, 0, NULL) : NULL};
    const char *enabled = parameter(out, "projection.enabled");
    out->is_enabled = keys->child_count && enabled && strcasecmp(enabled, "true") == 0;
    for (size_t i = 0; i < keys->child_count; i++) {
        out->keys[i].column = &keys->children[i];
        if (out->is_enabled && !read_key(out, &out->keys[i], err))
            return false;
    }
    return !out->is_enabled || read_template(out, keys, err);
}

bool projection_check_listable(const projection *p, error *err) {
    for (const projected_key *k = p->keys; k < p->keys + p->key_count; k++)
        if (k->splits_days)
            return refuse(k, "format",
                          "without a time of day, as the key is a date: for a folder each hour, "
                          "make the key a timestamp or a string",
                          err);
    return true;
}

void projection_free(projection *p) {
    json_decref(p->input);
    for (size_t i = 0; p->keys && i < p->key_count; i++)
        free(p->keys[i].values);
    free(p->keys);
    free(p->template);
    *p = (projection){0};
}

void projection_spell_value(const projection *p, size_t key, span value, buf *out) {
    const projected_key *k = &p->keys[key];
    bool is_time = k->column->kind == TYPE_DATE || k->column->kind == TYPE_TIMESTAMP;
    span hive = SPAN("yyyy-MM-dd HH:mm:ss.SSS");
    hive.len = MIN(hive.len, value.len);
    int64_t number;
    if (k->kind == TIMES && is_time && time_pattern_check(hive, true, &(error){0}) &&
        time_pattern_read(hive, value, &number))
        time_pattern_write(k->format, number, out);
    else if (k->kind == INTEGERS && key_text_to_integer(value, &number))
        buf_printf(out, "%0*" PRId64, (int)k->digits, number);
    else
        buf_add_span(out, value);
}

/* A pattern may have slashes in it, and `${year}${month}` has nothing between its values. */
const char *projection_value_end(const projection *p, size_t key, const char *text, span follows) {
    const projected_key *k = &p->keys[key];
    size_t folder = strcspn(text, "/"), whole = strlen(text);
    for (size_t len = 1; len <= (k->kind == TIMES ? whole : folder); len++) {
        int64_t unused;
        span value = {(const uint8_t *)text, len};
        if (!span_starts_with((span){value.ptr + len, whole - len}, follows))
            continue;
        if (k->kind == TIMES ? time_pattern_read(k->format, value, &unused)
                             : follows.len || len == folder || projection_covers(p, key, value))
            return text + len;
    }
    return NULL;
}

bool projection_add_folder(const projection *p, size_t key, span spelled, buf *out) {
    const projected_key *k = &p->keys[key];
    bool is_null = span_equal(spelled, SPAN(NULL_PARTITION));
    buf text = {0};
    hive_unescape(spelled, &text);
    bool fits = is_null || key_text_settle(k->column, k->format, &text);
    if (fits)
        hive_add_folder(out, k->column->name, is_null ? (span){0} : buf_span(&text));
    buf_free(&text);
    return fits;
}

/* Reading is lenient about leading zeros, but Athena looks only at the folder that it spells. */
static bool covers_time(const projected_key *k, span spelled) {
    int64_t time;
    if (!time_pattern_read(k->format, spelled, &time) || time < k->first || time > k->last)
        return false;
    buf projected = {0};
    time_pattern_write(k->format, time, &projected);
    bool is_same = span_equal(spelled, buf_span(&projected));
    buf_free(&projected);
    return is_same;
}

bool projection_covers(const projection *p, size_t key, span spelled) {
    const projected_key *k = &p->keys[key];
    for (size_t i = 0; i < k->value_count; i++)
        if (span_equal(k->values[i], spelled))
            return true;
    if (k->kind == ANY_VALUE || k->kind == AMONG_VALUES)
        return k->kind == ANY_VALUE;
    if (k->kind == TIMES)
        return covers_time(k, spelled);
    int64_t value;
    if (!key_text_to_integer(spelled, &value) || value < k->first || value > k->last ||
        ((int128)value - k->first) % k->interval)
        return false;
    char projected[MAX_DIGITS + 1];
    snprintf(projected, sizeof projected, "%0*" PRId64, (int)k->digits, value);
    return span_equal(spelled, span_of(projected));
}

projected_kind projection_kind(const projection *p, size_t key) {
    return p->keys[key].kind;
}

uint128 projection_count(const projection *p, size_t key) {
    const projected_key *k = &p->keys[key];
    if (k->kind == AMONG_VALUES || k->last < k->first)
        return k->value_count;
    int128 steps = (int128)k->last - k->first;
    if (k->kind == TIMES && k->unit->months) {
        civil_date from = date_from_days(floor_divide(k->first, MICROS_PER_DAY));
        civil_date to = date_from_days(floor_divide(k->last, MICROS_PER_DAY));
        steps = ((to.year - from.year) * 12 + to.month - from.month) / k->unit->months;
        steps -= time_add(k->first, (int64_t)steps, k->unit) > k->last;
    } else if (k->kind == TIMES) {
        steps /= k->unit->micros;
    }
    return (uint128)(steps / k->interval) + 1;
}

void projection_spell(const projection *p, size_t key, uint64_t index, buf *out) {
    const projected_key *k = &p->keys[key];
    int128 steps = (int128)index * k->interval;
    if (k->kind == AMONG_VALUES)
        buf_add_span(out, k->values[index]);
    else if (k->kind == INTEGERS)
        buf_printf(out, "%0*" PRId64, (int)k->digits, (int64_t)(k->first + steps));
    else
        time_pattern_write(k->format, time_add(k->first, (int64_t)steps, k->unit), out);
}

bool projection_settle(const projection *p, size_t key, buf *text) {
    return key_text_settle(p->keys[key].column, p->keys[key].format, text);
}

bool projection_is_ordered(const projection *p, size_t key, bool as_number) {
    const projected_key *k = &p->keys[key];
    return k->is_ordered || (k->kind == INTEGERS && (as_number || k->column->kind != TYPE_STRING));
}

static void add_hive_folders(const projection *p, const char *const *spelled, buf *out) {
    for (size_t i = 0; i < p->key_count; i++) {
        const char *name = p->keys[i].column->name;
        if (p->keys[i].kind == TIMES && strchr(spelled[i], '/'))
            buf_printf(out, "%s=%s/", name, spelled[i]);
        else
            hive_add_folder(out, name, span_of(spelled[i]));
    }
}

bool projection_add_location(const projection *p, const table_def *t, const char *table_location,
                             const char *const *spelled, buf *out, error *err) {
    size_t start = out->len;
    if (!p->template) {
        buf_printf(out, "%s/", table_location);
        add_hive_folders(p, spelled, out);
    }
    for (const char *at = p->template; at && *at;)
        if (at[0] == '$' && at[1] == '{')
            buf_add_text(out, spelled[projection_take_key(&t->partition_keys, &at)]);
        else
            buf_add_byte(out, (uint8_t)*at++);
    const char *folder = buf_text(out) + start;
    if (strstr(folder, "/../") || strstr(folder, "/./"))
        return fail(err, ERR_INPUT, "a partition of %s cannot lie at %.300s", t->name.text, folder);
    out->len--;
    return true;
}
