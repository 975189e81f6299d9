#include "json/infer.h"

#include "base/memory.h"
#include "schema/naming.h"
#include "json/survey_plan.h"

typedef struct {
    const infer_options *options;
    inference result;
    buf path;
} builder;

static const char *kind_phrase(int kind) {
    static const char *const phrases[KIND_COUNT] = {
        [JSON_BOOLEAN] = "a boolean", [JSON_INTEGER] = "a number", [JSON_REAL] = "a number",
        [JSON_STRING] = "text",       [JSON_ARRAY] = "an array",   [JSON_OBJECT] = "an object",
    };
    return phrases[kind];
}

/* The kind that was seen first, among those not called `except`; or JSON_NULL. */
static int earliest_kind(const survey_node *n, const char *except) {
    int earliest = JSON_NULL;
    for (int kind = JSON_NULL + 1; kind < KIND_COUNT; kind++)
        if (n->counts[kind] && strcmp(kind_phrase(kind), except) != 0 &&
            (!earliest || position_is_before(n->first[kind], n->first[earliest])))
            earliest = kind;
    return earliest;
}

static void report_if_mixed(builder *b, const survey_node *n) {
    int usual = earliest_kind(n, ""), other = usual ? earliest_kind(n, kind_phrase(usual)) : usual;
    bool is_slot_mix = n->traits & HAS_TYPED_SLOT &&
                       !(n->counts[JSON_BOOLEAN] | n->counts[JSON_ARRAY] | n->counts[JSON_OBJECT]);
    if (other && !is_slot_mix)
        *PUSH(b->result.mixed, b->result.mixed_count) = (mixed_field){
            text_copy(buf_text(&b->path)), kind_phrase(usual), kind_phrase(other), n->first[other]};
}

/* Whether a value may not fit the type. It is exact for inferred types; a declared one also takes
 * quoted numbers and more, which a survey does not look into. */
static bool has_misfits(const survey_node *n, const field *f) {
    uint64_t total = node_value_count(n), integers = n->counts[JSON_INTEGER];
    switch (f->kind) {
    case TYPE_STRING:
        return false;
    case TYPE_BOOLEAN:
        return n->counts[JSON_BOOLEAN] != total;
    case TYPE_BIGINT:
        return integers != total || n->traits & HAS_INTEGER_PAST_64;
    case TYPE_DECIMAL:
        return integers != total || n->traits & HAS_INTEGER_PAST_38 ||
               (total && f->precision - f->scale < (n->traits & HAS_INTEGER_PAST_64 ? 38 : 19));
    case TYPE_DOUBLE:
        return integers + n->counts[JSON_REAL] != total ||
               n->traits & (HAS_INEXACT_INTEGER | HAS_REAL_PAST_DOUBLE);
    case TYPE_TIMESTAMP:
        return n->counts[JSON_STRING] != total || n->traits & HAS_PLAIN_TEXT;
    case TYPE_ARRAY:
        return n->counts[JSON_ARRAY] != total;
    case TYPE_MAP:
        return n->counts[JSON_OBJECT] != total || n->traits & HAS_REPEATED_KEY ||
               (total && f->children[0].kind != TYPE_STRING);
    case TYPE_STRUCT:
        return n->counts[JSON_OBJECT] != total || n->values ||
               n->traits & (HAS_REPEATED_KEY | HAS_FORGOTTEN_KEY | HAS_ODD_ENTRY);
    default:
        return total > 0;
    }
}

/* A guide passes over an empty array, and over the parts of an object that it does not name. */
static bool has_misfits_if_left_out(const survey_node *n) {
    if (!n->how || n->values || n->traits & (HAS_REPEATED_KEY | HAS_FORGOTTEN_KEY | HAS_ODD_ENTRY))
        return node_value_count(n) > 0;
    bool is_array = n->reads == READ_ELEMENTS;
    bool has =
        node_value_count(n) > n->counts[JSON_ARRAY] + (is_array ? 0 : n->counts[JSON_OBJECT]) ||
        (n->element && (!is_array || !node_is_partial(n) || has_misfits_if_left_out(n->element)));
    for (size_t i = 0; !has && i < n->member_count; i++)
        has = has_misfits_if_left_out(n->members[i]);
    return has;
}

static void build(builder *b, const survey_node *n, field *f);

static void build_members(builder *b, const survey_node *n, field *f) {
    size_t first_new = f->child_count, path_len = b->path.len;
    for (size_t i = 0; i < n->member_count; i++) {
        const survey_node *member = n->members[i];
        if (member->is_left_out) {
            b->result.has_strays |= has_misfits_if_left_out(member);
            continue;
        }
        field *child;
        if (member->base) {
            assert(n->base);
            child = &f->children[member->base - n->base->children];
        } else {
            child = field_add(f, NULL, TYPE_STRING);
            child->key = text_from_span(member->key);
            child->key_len = member->key.len;
        }
        buf_printf(&b->path, "%s%.*s", path_len ? "." : "", SPAN_ARG(member->key));
        build(b, member, child);
        b->path.len = path_len;
    }
    if (f->child_count > first_new)
        fields_name_by_keys(f, first_new, f == &b->result.schema, b->options->for_table);
}

static void start_field(builder *b, const survey_node *n, field *f) {
    bool is_sample = b->options->is_sample;
    f->kind = node_type(n);
    f->origin = !is_sample ? ORIGIN_SETTLED : node_is_untyped(n) ? ORIGIN_UNTYPED : ORIGIN_GUESSED;
    if (f->kind == TYPE_STRING) {
        report_if_mixed(b, n);
    } else if (f->kind == TYPE_DECIMAL) {
        f->precision = MAX_DECIMAL_PRECISION;
    } else if (f->kind == TYPE_ARRAY) {
        field_add(f, "element", TYPE_STRING)->origin = is_sample ? ORIGIN_UNTYPED : ORIGIN_SETTLED;
    } else if (f->kind == TYPE_MAP) {
        field_add(f, "key", TYPE_STRING)->origin = f->origin;
        field_add(f, "value", TYPE_STRING);
    }
}

/* Widening must not round the integers that arrive with the fraction either. */
static bool should_widen(const infer_options *options, const survey_node *n) {
    return n->base->kind == TYPE_BIGINT && n->traits & HAS_FRACTION &&
           !(n->traits & HAS_INEXACT_INTEGER) && options->may_widen &&
           options->may_widen(options->context, n->base);
}

/* `f` is a copy of the node's base, or else a new field. */
static void build(builder *b, const survey_node *n, field *f) {
    if (!n->base)
        start_field(b, n, f);
    else if (should_widen(b->options, n))
        f->kind = TYPE_DOUBLE;
    b->result.has_strays |= has_misfits(n, f);

    const survey_node *content = node_content(n);
    if (content) {
        size_t path_len = b->path.len;
        buf_add_text(&b->path, f->kind == TYPE_ARRAY ? "[]" : ".*");
        build(b, content, &f->children[f->child_count - 1]);
        b->path.len = path_len;
    } else if (f->kind == TYPE_STRUCT) {
        build_members(b, n, f);
    }
}

inference survey_resolve(survey *s, const infer_options *options) {
    builder b = {.options = options};
    survey_plan(s, options);
    b.result.schema = field_copy(s->root->base);
    build(&b, s->root, &b.result.schema);
    if (!s->root->how && (!options->base || !options->base->child_count))
        b.result.advice = survey_advice(s);
    buf_free(&b.path);
    return b.result;
}

void inference_free(inference *result) {
    field_free(&result->schema);
    for (size_t i = 0; i < result->mixed_count; i++)
        free(result->mixed[i].path);
    free(result->mixed);
    free(result->advice);
    *result = (inference){0};
}
