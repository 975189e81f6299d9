#include "convert/prefix.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/time_pattern.h"
#include "convert/hive_path.h"

typedef struct {
    span text; /* before the expression */
    enum { NO_EXPRESSION, TIMESTAMP, RANDOM, ERROR_TYPE, KEY, INVALID } kind;
    span whole, argument;
} section;

static section take_section(const char **template) {
    const char *start = strstr(*template, "!{"), *end = start ? strchr(start, '}') : NULL;
    section s = {.text = {(const uint8_t *)*template,
                          start ? (size_t)(start - *template) : strlen(*template)}};
    *template = end ? end + 1 : *template + strlen(*template);
    if (!start)
        return s;
    s.whole = span_between((const uint8_t *)start, (const uint8_t *)*template);
    const uint8_t *colon = memchr(s.whole.ptr, ':', s.whole.len);
    s.kind = INVALID;
    if (!end || !colon || colon + 1 == (const uint8_t *)end)
        return s;
    s.argument = span_between(colon + 1, (const uint8_t *)end);
    if (span_starts_with(s.whole, SPAN("!{timestamp:")))
        s.kind = TIMESTAMP;
    else if (span_starts_with(s.whole, SPAN("!{partitionKeyFromQuery:")))
        s.kind = KEY;
    else if (span_equal(s.whole, SPAN("!{firehose:random-string}")))
        s.kind = RANDOM;
    else if (span_equal(s.whole, SPAN("!{firehose:error-output-type}")))
        s.kind = ERROR_TYPE;
    return s;
}

static void note_key(prefix_uses *uses, span name) {
    for (size_t i = 0; i < uses->key_count; i++)
        if (span_equal(span_of(uses->keys[i]), name))
            return;
    *PUSH(uses->keys, uses->key_count) = text_from_span(name);
}

/* On a disk these would be no folder, or one outside the output. */
static bool check_folders(const char *template, error *err) {
    buf sample = {0};
    buf_add_byte(&sample, '/');
    prefix_expand(template, &(prefix_values){.error_type = "type"}, &sample);
    bool ok = !strstr(buf_text(&sample), "/../") && !strstr(buf_text(&sample), "/./");
    buf_free(&sample);
    return ok || fail(err, ERR_USAGE, "a prefix cannot have a folder named . or ..");
}

bool prefix_check(const char *template, prefix_uses *uses, error *err) {
    *uses = (prefix_uses){0};
    for (const char *rest = template; *rest;) {
        section s = take_section(&rest);
        if (s.kind == INVALID)
            return fail(err, ERR_USAGE,
                        "%.*s is not one of !{timestamp:PATTERN}, !{partitionKeyFromQuery:KEY}, "
                        "!{firehose:random-string} and !{firehose:error-output-type}",
                        SPAN_ARG(s.whole));
        if (s.kind == TIMESTAMP && !time_pattern_check(s.argument, false, err))
            return wrap(err, "%.*s", SPAN_ARG(s.whole));
        if (s.kind == KEY)
            note_key(uses, s.argument);
        uses->has_expression |= s.kind != NO_EXPRESSION;
        uses->has_timestamp |= s.kind == TIMESTAMP;
        uses->has_error_type |= s.kind == ERROR_TYPE;
    }
    return check_folders(template, err);
}

void prefix_uses_free(prefix_uses *uses) {
    for (size_t i = 0; i < uses->key_count; i++)
        free(uses->keys[i]);
    free(uses->keys);
    *uses = (prefix_uses){0};
}

static void add_key(span partition, span name, buf *out) {
    span value = hive_find_value(partition, name);
    if (span_starts_with(value, SPAN("."))) {
        buf_add_text(out, "%2E");
        value = (span){value.ptr + 1, value.len - 1};
    }
    buf_add_span(out, value);
}

void prefix_expand(const char *template, const prefix_values *values, buf *out) {
    while (*template) {
        section s = take_section(&template);
        buf_add_span(out, s.text);
        if (s.kind == TIMESTAMP)
            time_pattern_write(s.argument, zone_to_local(values->timezone, values->time), out);
        else if (s.kind == RANDOM)
            buf_add(out, random_id().text, 11);
        else if (s.kind == ERROR_TYPE && values->error_type)
            buf_add_text(out, values->error_type);
        else if (s.kind == KEY)
            add_key(values->partition, s.argument, out);
    }
}
