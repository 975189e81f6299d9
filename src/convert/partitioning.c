#include "convert/partitioning.h"

#include "base/memory.h"
#include "base/trim.h"
#include "convert/prefix.h"

/* Any value but text fits in this, and so does the name of the default partition. */
enum { LEAST_KEY_ROOM = 41 };

const char *const time_folder_names[4] = {"year", "month", "day", "hour"};

static bool parse_by(const char *text, partition_rule *rule, error *err) {
    /* `.country` is how jq users write the field country. */
    if (!expression_parse(span_of(text + (*text == '.' && !strchr(text, '='))), &rule->is, err))
        return false;
    if (strlen(rule->is.name) > MAX_KEY_NAME_BYTES)
        return fail(err, ERR_USAGE, "the name is longer than %d bytes", MAX_KEY_NAME_BYTES);
    if (type_is_nested(rule->is.type.kind) || rule->is.type.kind == TYPE_BINARY)
        return fail(err, ERR_USAGE, "that type cannot name a folder");
    if (rule->is.program && span_starts_with(span_of(rule->is.program), SPAN(GIVEN_KEY)))
        rule->given_key = rule->is.program + strlen(GIVEN_KEY);
    rule->is_arrival = rule->is.program && strcmp(rule->is.program, ARRIVAL) == 0;
    if (rule->is_arrival && !rule->is.has_type)
        rule->is.type.kind = TYPE_DATE;
    if (rule->is_arrival)
        return rule->is.type.kind == TYPE_DATE || rule->is.type.kind == TYPE_TIMESTAMP ||
               fail(err, ERR_USAGE, ARRIVAL " is a date or a timestamp");
    return true;
}

static bool parse_time(const char *text, partition_rule *rule, error *err) {
    const char *colon = strrchr(text, ':');
    for (time_unit unit = UNIT_MONTH; colon && unit <= UNIT_HOUR; unit++)
        if (span_equal_fold(span_of(colon + 1), span_of(time_folder_names[unit])))
            rule->unit = unit;
    if (!colon || colon == text || !rule->unit)
        return fail(err, ERR_USAGE, "expected FIELD:month, FIELD:day or FIELD:hour");
    rule->is.name =
        text_from_span(span_trim((span){(const uint8_t *)text, (size_t)(colon - text)}));
    rule->is.type.kind = TYPE_TIMESTAMP;
    rule->is.has_type = true;
    rule->is_arrival = strcmp(rule->is.name, ARRIVAL) == 0;
    if (*rule->is.name == '.')
        rule->is.program = text_copy(rule->is.name);
    return true;
}

static bool names_folder(const partition_rule *rule, span name) {
    for (size_t i = 0; rule->unit && i <= rule->unit; i++)
        if (span_equal_fold(name, span_of(time_folder_names[i])))
            return true;
    return !rule->unit && span_equal_fold(name, span_of(rule->is.name));
}

static bool check_names(const partition_rules *rules, error *err) {
    for (size_t i = 0; i < rules->count && !rules->items[i].unit; i++) {
        span name = span_of(rules->items[i].is.name);
        bool is_taken = span_equal_fold(name, SPAN(EXTRA_COLUMN));
        for (size_t later = i + 1; later < rules->count; later++)
            is_taken |= names_folder(&rules->items[later], name);
        if (is_taken)
            return fail(err, ERR_USAGE, "--partition-by %.*s: another column has that name",
                        SPAN_ARG(name));
    }
    return true;
}

/* Rows are divided by the unit, so a finer field would show its start and not their time. */
static bool check_prefix_unit(const prefix_uses *uses, time_unit unit, error *err) {
    bool is_finer = unit == UNIT_MONTH ? uses->shows_day
                    : unit == UNIT_DAY ? uses->shows_hour
                                       : uses->shows_minute;
    return !is_finer || fail(err, ERR_USAGE, "its time is finer than the %s of --partition-time",
                             time_folder_names[unit]);
}

static bool check_prefix_names(const char *prefix, error *err) {
    buf sample = {0};
    prefix_expand(prefix, &(prefix_values){0}, &sample);
    const char *text = buf_text(&sample);
    bool ok =
        ((*text != '/' && !strstr(text, "://")) ||
         fail(err, ERR_USAGE, "it lies under the output, so it cannot be a URL or start with /")) &&
        (!strstr(text, "//") || fail(err, ERR_USAGE, "it has a folder without a name")) &&
        (prefix_key_room(prefix, MAX_FILE_NAME_BYTES) >= LEAST_KEY_ROOM ||
         fail(err, ERR_USAGE,
              "it is too long: a folder's name can have 255 bytes, and a "
              "file's whole key 1,024"));
    buf_free(&sample);
    return ok;
}

static bool check_prefix(const char *prefix, const partition_rules *rules, error *err) {
    prefix_uses uses;
    bool ok = prefix_check(prefix, &uses, err) &&
              (!uses.has_error_type ||
               fail(err, ERR_USAGE, "only an error prefix has an error-output-type")) &&
              check_prefix_names(prefix, err);
    size_t named = 0;
    for (size_t i = 0; ok && i < rules->count; i++) {
        const partition_rule *rule = &rules->items[i];
        bool is_used = rule->unit && uses.has_timestamp;
        for (size_t k = 0; !rule->unit && k < uses.key_count; k++)
            is_used |= strcmp(uses.keys[k], rule->is.name) == 0;
        named += !rule->unit;
        /* The value is in no file, so a folder has to hold it. */
        if (!is_used)
            ok = rule->unit
                     ? fail(err, ERR_USAGE, "it has no !{timestamp:PATTERN} for --partition-time")
                     : fail(err, ERR_USAGE, "it has no !{partitionKeyFromQuery:%s}", rule->is.name);
        else if (rule->unit)
            ok = check_prefix_unit(&uses, rule->unit, err);
    }
    ok = ok && (named == uses.key_count ||
                fail(err, ERR_USAGE, "each of its keys needs a --partition-by of that name"));
    prefix_uses_free(&uses);
    return ok || wrap(err, "--prefix %.300s", prefix);
}

bool partition_rules_parse(const partition_options *options, partition_rules *out, error *err) {
    *out = (partition_rules){0};
    if (options->by_count > MAX_PARTITION_RULES)
        return fail(err, ERR_USAGE, "--partition-by can be given %d times at most",
                    MAX_PARTITION_RULES);
    for (size_t i = 0; i < options->by_count; i++)
        if (!parse_by(options->by[i], PUSH(out->items, out->count), err))
            return wrap(err, "--partition-by %s", options->by[i]);
    if (options->time && !parse_time(options->time, PUSH(out->items, out->count), err))
        return wrap(err, "--partition-time %s", options->time);
    return check_names(out, err) && (!options->prefix || check_prefix(options->prefix, out, err));
}

void partition_rules_free(partition_rules *rules) {
    for (size_t i = 0; i < rules->count; i++)
        expression_free(&rules->items[i].is);
    free(rules->items);
    *rules = (partition_rules){0};
}

bool partition_options_check(const partition_options *options, error *err) {
    partition_rules rules;
    bool ok = partition_rules_parse(options, &rules, err);
    for (size_t i = 0; ok && i < rules.count; i++) {
        const partition_rule *rule = &rules.items[i];
        if (rule->is.program && !rule->is_arrival && !rule->given_key &&
            !expression_check_program(rule->is.program, err))
            ok = rule->unit ? wrap(err, "--partition-time %s", options->time)
                            : wrap(err, "--partition-by %s", options->by[i]);
    }
    partition_rules_free(&rules);
    return ok;
}
