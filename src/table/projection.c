#include "table/projection.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <strings.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/time_pattern.h"
#include "table/key_text.h"

typedef struct projected_key {
    const field *column;
    enum { ANY_VALUE, AMONG_VALUES, INTEGERS, TIMES } kind;
    const char *values;
    span format;
    int64_t first, last; /* integers, or microseconds */
    int64_t interval, digits;
} projected_key;

enum { MAX_DIGITS = 64 };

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

static span trimmed(span text) {
    while (text.len && text.ptr[0] == ' ')
        text = (span){text.ptr + 1, text.len - 1};
    while (text.len && text.ptr[text.len - 1] == ' ')
        text.len--;
    return text;
}

/* NOW, or NOW and an offset such as `-3YEARS`. Months and years are taken at their longest, so a
 * value near such a bound counts as inside. */
static bool read_relative_time(span text, int64_t *out) {
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {{"YEAR", 31622400}, {"MONTH", 2678400}, {"WEEK", 604800}, {"DAY", 86400},
                 {"HOUR", 3600},     {"MINUTE", 60},     {"SECOND", 1},    {"MILLI", 0}};
    char *copy = text_from_span(text), sign[2], digits[6], unit[16];
    int fields = sscanf(copy + strlen("NOW"), " %1[+-] %5[0-9] %15s", sign, digits, unit);
    free(copy);
    *out = clock_now();
    for (size_t i = 0; fields == 3 && i < COUNT(units); i++)
        if (strncasecmp(unit, units[i].name, strlen(units[i].name)) == 0) {
            int64_t offset = strtol(digits, NULL, 10) * units[i].seconds * MICROS_PER_SECOND;
            *out += *sign == '-' ? -offset : offset;
            return true;
        }
    return fields == EOF;
}

static bool read_bound(const projected_key *k, span text, int64_t *out) {
    text = trimmed(text);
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

static bool read_integers(const projection *p, projected_key *k, error *err) {
    const char *interval = property(p, k, "interval"), *digits = property(p, k, "digits");
    k->kind = INTEGERS;
    k->interval = 1;
    if (interval &&
        (!key_text_to_integer(trimmed(span_of(interval)), &k->interval) || k->interval < 1))
        return refuse(k, "interval", "a positive integer", err);
    if (digits && (!key_text_to_integer(trimmed(span_of(digits)), &k->digits) || k->digits < 0 ||
                   k->digits > MAX_DIGITS))
        return refuse(k, "digits", "an integer from 0 to 64", err);
    return read_range(p, k, err);
}

static bool read_times(const projection *p, projected_key *k, error *err) {
    const char *pattern = property(p, k, "format");
    if (!pattern)
        return refuse(k, "format", "a pattern, as in yyyy/MM/dd", err);
    k->kind = TIMES;
    k->format = span_of(pattern);
    if (!time_pattern_check(k->format, false, err))
        return wrap(err, "projection.%s.format", k->column->name);
    return read_range(p, k, err);
}

static bool read_key(const projection *p, projected_key *k, error *err) {
    const char *given = property(p, k, "type");
    span type = trimmed(span_of(given ? given : ""));
    if (span_equal_fold(type, SPAN("integer")))
        return read_integers(p, k, err);
    if (span_equal_fold(type, SPAN("date")))
        return read_times(p, k, err);
    if (span_equal_fold(type, SPAN("enum"))) {
        k->kind = AMONG_VALUES;
        k->values = property(p, k, "values");
        return k->values || refuse(k, "values", "a list, as in a,b,c", err);
    }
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

void projection_free(projection *p) {
    json_decref(p->input);
    free(p->keys);
    free(p->template);
    *p = (projection){0};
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

static bool is_among(const char *values, span value) {
    for (;;) {
        span each = {(const uint8_t *)values, strcspn(values, ",")};
        if (span_equal(each, value))
            return true;
        if (!values[each.len])
            return false;
        values += each.len + 1;
    }
}

bool projection_covers(const projection *p, size_t key, span spelled) {
    const projected_key *k = &p->keys[key];
    if (k->kind == ANY_VALUE || k->kind == AMONG_VALUES)
        return k->kind == ANY_VALUE || is_among(k->values, spelled);
    int64_t value;
    if (k->kind == TIMES)
        return time_pattern_read(k->format, spelled, &value) && value >= k->first &&
               value <= k->last;
    if (!key_text_to_integer(spelled, &value) || value < k->first || value > k->last ||
        ((int128)value - k->first) % k->interval)
        return false;
    char projected[MAX_DIGITS + 1];
    snprintf(projected, sizeof projected, "%0*" PRId64, (int)k->digits, value);
    return span_equal(spelled, span_of(projected));
}
