#include "convert/shape.h"

#include "base/memory.h"
#include "base/trim.h"

bool shape_is_needed(const reshape_options *options) {
    return options->unnest_count || options->pivot_count || options->select_count || options->raw;
}

named_expression *shape_read_expression(shape *s, span text, error *err) {
    named_expression *e = PUSH(s->expressions, s->expression_count);
    return expression_parse(text, e, err) ? e : NULL;
}

static want *add_reading(shape *s, want *w, span text, reading reads, json_path *path, error *err) {
    if (!expression_path(text, &s->memory, path, err))
        return NULL;
    const char *option = reads == READ_PAIRS ? "--pivot" : "--unnest";
    if (span_trim(text).ptr[span_trim(text).len - 1] == '?')
        option = NULL;
    for (size_t i = 0; i < path->count; i++) {
        span key = path->steps[i].key;
        if (!key.ptr) {
            fail(err, ERR_USAGE, "its path cannot have a position such as [%zu]",
                 path->steps[i].index);
            return NULL;
        }
        want *known = want_find(w, key);
        w = known ? known : want_add(w, (want){.key = key, .option = option});
    }
    if (w->reads || w->type) {
        fail(err, ERR_USAGE, "another --pivot or --unnest already says how to read it");
        return NULL;
    }
    w->reads = reads;
    return w;
}

static bool add_listed_key(shape *s, want *pivot, span text, error *err) {
    if (!text.len)
        return fail(err, ERR_USAGE, "expected PATH=KEY[:TYPE],...");
    const named_expression *e = shape_read_expression(s, text, err);
    if (!e)
        return false;
    span key = span_unquote(span_of(e->name));
    if (e->program)
        return fail(err, ERR_USAGE, "put a key that holds = in double quotes");
    if (want_find(pivot, key))
        return fail(err, ERR_USAGE, "%.*s is listed twice", SPAN_ARG(key));
    field *type = e->has_type ? arena_allocate(&s->memory, sizeof *type) : NULL;
    if (type)
        *type = e->type;
    want_add(pivot, (want){.key = arena_copy(&s->memory, key), .type = type});
    return true;
}

static bool add_pivot(shape *s, want *readings, const char *text, error *err) {
    const char *equals = strchr(text, '=');
    span head = {(const uint8_t *)text, equals ? (size_t)(equals - text) : strlen(text)};
    want *pivot = add_reading(s, readings, head, READ_PAIRS, &(json_path){0}, err);
    if (!pivot)
        return false;
    pivot->lists_keys = equals != NULL;
    size_t first = pivot->member_count;
    for (span rest = equals ? span_of(equals + 1) : (span){0}; rest.ptr;) {
        span item = expression_next_listed(&rest);
        if (span_equal(item, SPAN("*")))
            pivot->lists_keys = false;
        else if (!add_listed_key(s, pivot, item, err))
            return false;
    }
    for (want *w = pivot->members + first; w < pivot->members + pivot->member_count; w++) {
        w->is_column = pivot->lists_keys;
        w->is_pin = !pivot->lists_keys;
        w->option = pivot->lists_keys ? "--pivot" : NULL;
    }
    return true;
}

static bool add_unnest(shape *s, want *readings, const char *text, error *err) {
    json_path path;
    if (!add_reading(s, readings, span_of(text), READ_ELEMENTS, &path, err))
        return false;
    json_path *place = PUSH(s->unnests, s->unnest_count);
    for (; place > s->unnests && place[-1].count > path.count; place--)
        *place = place[-1];
    *place = path;
    return true;
}

static bool read_readings(shape *s, const reshape_options *options, want *readings, error *err) {
    for (size_t i = 0; i < options->pivot_count; i++)
        if (!add_pivot(s, readings, options->pivot[i], err))
            return wrap(err, "--pivot %.200s", options->pivot[i]);
    for (size_t i = 0; i < options->unnest_count; i++)
        if (!add_unnest(s, readings, options->unnest[i], err))
            return wrap(err, "--unnest %.200s", options->unnest[i]);
    return !options->drops_empty || options->unnest_count ||
           fail(err, ERR_USAGE, "--drop-empty needs --unnest");
}

bool shape_parse(const reshape_options *options, const partition_rules *keys, bool has_schema,
                 shape *out, error *err) {
    *out =
        (shape){.raw = options->raw, .drops_empty = options->drops_empty, .has_schema = has_schema};
    want readings = {0};
    bool ok = read_readings(out, options, &readings, err);
    if (options->select_count || (options->raw && !has_schema))
        ok = ok && shape_select(out, options, keys, &readings, err);
    else
        out->wants = want_copy(&readings);
    out->for_text = want_guide(&readings, false, &out->memory);
    out->has_pivots = options->pivot_count > 0;
    want_free(&readings);
    out->for_survey = want_guide(&out->wants, true, &out->memory);
    out->for_parser = want_guide(&out->wants, false, &out->memory);
    /* Formulas come last, and the parser has no part in them. */
    out->for_parser.member_count -= out->formula_count > 0;
    return ok && (!options->raw || !span_equal_fold(span_of(options->raw), SPAN(EXTRA_COLUMN)) ||
                  fail(err, ERR_USAGE, "--raw %s: another column has that name", options->raw));
}

void shape_free(shape *s) {
    for (size_t i = 0; i < s->expression_count; i++)
        expression_free(&s->expressions[i]);
    want_free(&s->wants);
    free(s->unnests);
    free(s->formulas);
    free(s->expressions);
    arena_free(&s->memory);
    *s = (shape){0};
}

bool reshape_options_check(const reshape_options *options, error *err) {
    shape s;
    bool ok = shape_parse(options, &(partition_rules){0}, true, &s, err);
    for (size_t i = 0; ok && i < s.formula_count; i++)
        if (s.formulas[i].program && !expression_check_program(s.formulas[i].program, err))
            ok = wrap(err, "--select %s", s.formulas[i].label);
    shape_free(&s);
    return ok;
}

void reshape_narrow_schema(const reshape_options *options, const partition_options *keys,
                           field *schema) {
    partition_rules rules;
    shape s = {0};
    error never;
    if (partition_rules_parse(keys, &rules, &never) &&
        shape_parse(options, &rules, true, &s, &never))
        wants_narrow(&s.wants, schema);
    shape_free(&s);
    partition_rules_free(&rules);
}
