#include "query/pruning/plan_route.h"

#include "base/memory.h"
#include "query/sql_text.h"

/* Each level of subqueries can double an expression. */
#define MAX_EXPRESSION_BYTES (16 * MIB)
/* More columns than any operator has, so that sums of it are as plain to tell. */
#define UNKNOWN_WIDTH ((size_t)1 << 40)

/* `words` has a space before and after each. */
static bool is_among(const json_t *node, const char *member, const char *words) {
    const char *word = member_text(node, member);
    size_t len = strlen(word);
    for (const char *at = words; len && (at = strstr(at, word)); at++)
        if (at[-1] == ' ' && at[len] == ' ')
            return true;
    return false;
}

static bool is_join(const json_t *node) {
    return is_among(node, "type",
                    " LOGICAL_COMPARISON_JOIN LOGICAL_DELIM_JOIN LOGICAL_ANY_JOIN "
                    "LOGICAL_ASOF_JOIN LOGICAL_CROSS_PRODUCT ");
}

static bool picks_columns(const json_t *node) {
    return plan_count(node, "projection_map") || plan_count(node, "left_projection_map") ||
           plan_count(node, "right_projection_map") || plan_count(node, "projections") ||
           plan_count(node, "projection_ids") ||
           is_among(node, "join_type", " RIGHT_SEMI RIGHT_ANTI ");
}

/* How many columns an operator gives. */
static size_t width_of(const json_t *node) {
    const json_t *first = plan_item(node, "children", 0), *second = plan_item(node, "children", 1);
    size_t expressions = plan_count(node, "expressions");
    if (picks_columns(node))
        return UNKNOWN_WIDTH;
    if (plan_member_is(node, "type", "LOGICAL_PROJECTION"))
        return expressions;
    if (plan_member_is(node, "type", "LOGICAL_MATERIALIZED_CTE"))
        return width_of(second);
    if (plan_member_is(node, "type", "LOGICAL_DUMMY_SCAN"))
        return 1;
    if (plan_member_is(node, "type", "LOGICAL_GET"))
        return MAX(plan_count(node, "column_indexes"), 1) + plan_count(node, "projected_input");
    if (plan_member_is(node, "type", "LOGICAL_AGGREGATE_AND_GROUP_BY"))
        return plan_count(node, "groups") + expressions + plan_count(node, "grouping_functions");
    if (is_among(node, "type", " LOGICAL_CTE_REF LOGICAL_DELIM_GET LOGICAL_CHUNK_GET "))
        return plan_count(node, "chunk_types");
    if (is_among(node, "type", " LOGICAL_UNION LOGICAL_EXCEPT LOGICAL_INTERSECT "))
        return plan_number(node, "column_count");
    if (is_among(node, "type", " LOGICAL_WINDOW LOGICAL_UNNEST "))
        return width_of(first) + expressions;
    if (is_among(node, "type", " LOGICAL_FILTER LOGICAL_ORDER_BY LOGICAL_LIMIT LOGICAL_DISTINCT "))
        return width_of(first);
    if (is_among(node, "join_type", " SEMI ANTI MARK "))
        return width_of(first) + plan_member_is(node, "join_type", "MARK");
    return is_join(node) ? width_of(first) + width_of(second) : UNKNOWN_WIDTH;
}

static bool is_reference_to(const json_t *expression, size_t column) {
    return plan_member_is(expression, "type", "BOUND_REF") &&
           plan_number(expression, "index") == column;
}

static bool lists_reference_to(const json_t *node, const char *list, size_t column) {
    for (size_t i = 0; i < plan_count(node, list); i++)
        if (is_reference_to(plan_item(node, list, i), column))
            return true;
    return false;
}

static bool add_column(key_expression *out, const route *at, size_t column, bool rejects_null);

bool route_cross_join(const route *join, size_t index, route *out) {
    const json_t *pair = plan_item(join->node, "conditions", index);
    const json_t *theirs = json_object_get(pair, join->side ? "left" : "right");
    *out = (route){.below = join->below,
                   .column = plan_number(theirs, "index"),
                   .same_as = json_object_get(pair, join->side ? "right" : "left")};
    /* Equal values of other types, such as 0.0 and -0.0, can still be told apart. */
    return plan_member_is(join->node, "type", "LOGICAL_COMPARISON_JOIN") &&
           is_among(join->node, "join_type", join->side ? " INNER LEFT " : " INNER RIGHT ") &&
           plan_member_is(pair, "comparison", "COMPARE_EQUAL") &&
           plan_member_is(theirs, "type", "BOUND_REF") &&
           is_among(json_object_get(theirs, "return_type"), "id",
                    " VARCHAR TINYINT SMALLINT INTEGER BIGINT DATE ");
}

static bool add_joined_equal(key_expression *out, const route *at, size_t column,
                             bool rejects_null) {
    route other;
    for (size_t i = 0; i < plan_count(at->node, "conditions"); i++)
        if (route_cross_join(at, i, &other) && other.column == column)
            return add_column(out, &other, column, rejects_null);
    return false;
}

bool plan_has_plain_groups(const json_t *aggregate) {
    return plan_count(aggregate, "grouping_sets") == 1 &&
           json_array_size(plan_item(aggregate, "grouping_sets", 0)) ==
               plan_count(aggregate, "groups");
}

static bool add_joined_column(key_expression *out, const route *at, size_t column,
                              bool rejects_null) {
    size_t left_width = width_of(plan_item(at->node, "children", 0));
    if (left_width >= UNKNOWN_WIDTH)
        return false;
    size_t side = column >= left_width;
    column -= side ? left_width : 0;
    if (side != at->side)
        return add_joined_equal(out, at, column, rejects_null);
    bool passes;
    if (plan_member_is(at->node, "type", "LOGICAL_CROSS_PRODUCT"))
        passes = true;
    else if (is_among(at->node, "type", " LOGICAL_ASOF_JOIN LOGICAL_DELIM_JOIN "))
        passes = !side && !json_is_true(json_object_get(at->node, "delim_flipped")) &&
                 is_among(at->node, "join_type", " INNER LEFT SEMI ANTI MARK SINGLE ");
    else
        passes = is_among(at->node, "join_type",
                          side ? " INNER RIGHT " : " INNER LEFT SEMI ANTI MARK SINGLE ") ||
                 (rejects_null && is_among(at->node, "join_type", " LEFT RIGHT FULL "));
    /* DuckDB numbers the rows that a lateral join takes nested values from, only to pair them. */
    if (plan_member_is(at->node, "type", "LOGICAL_DELIM_JOIN") &&
        plan_member_is(at->below->node, "type", "LOGICAL_WINDOW") &&
        plan_member_is(plan_item(at->below->node, "expressions", 0), "alias", "delim_index"))
        return passes && column + 1 < left_width &&
               add_column(out, at->below->below, column, rejects_null);
    return passes && add_column(out, at->below, column, rejects_null);
}

const json_t *plan_stand_in_call(const json_t *expression) {
    const json_t *child = json_object_get(expression, "child"), *call = child ? child : expression;
    return plan_member_is(call, "name", "weir_stand_in") ? call : NULL;
}

static bool add_key(key_expression *out, const char *name) {
    const field *key = field_find(out->keys, name);
    size_t index = key ? (size_t)(key - out->keys->children) : SIZE_MAX;
    out->keys_read |= key_set_of(index);
    buf_printf(&out->sql, "k%zu", index);
    return index < MAX_TESTED_KEYS;
}

/* Whether the operator hands on its input's column, and treats each of its values apart. */
static bool passes_column(const json_t *node, size_t column) {
    if (plan_member_is(node, "type", "LOGICAL_DISTINCT"))
        return lists_reference_to(node, "distinct_targets", column);
    if (plan_member_is(node, "type", "LOGICAL_UNNEST")) {
        size_t width = width_of(plan_item(node, "children", 0));
        return width < UNKNOWN_WIDTH && column < width;
    }
    if (!plan_member_is(node, "type", "LOGICAL_WINDOW"))
        return is_among(node, "type",
                        " LOGICAL_FILTER LOGICAL_ORDER_BY LOGICAL_UNION LOGICAL_EXCEPT "
                        "LOGICAL_INTERSECT LOGICAL_MATERIALIZED_CTE LOGICAL_CTE_REF ");
    for (size_t i = 0; i < plan_count(node, "expressions"); i++)
        if (!lists_reference_to(plan_item(node, "expressions", i), "partitions", column))
            return false;
    return true;
}

static bool add_column(key_expression *out, const route *at, size_t column, bool rejects_null) {
    const json_t *node = at->node;
    if (at->same_as)
        return column == at->column &&
               route_add_expression(out, at->below, at->same_as, rejects_null);
    if (!at->below || picks_columns(node))
        return false;
    if (is_join(node))
        return add_joined_column(out, at, column, rejects_null);
    if (plan_member_is(node, "type", "LOGICAL_PROJECTION")) {
        const json_t *expression = plan_item(node, "expressions", column);
        return plan_stand_in_call(expression)
                   ? add_key(out, member_text(expression, "alias"))
                   : route_add_expression(out, at->below, expression, rejects_null);
    }
    if (plan_member_is(node, "type", "LOGICAL_AGGREGATE_AND_GROUP_BY"))
        return plan_has_plain_groups(node) &&
               route_add_expression(out, at->below, plan_item(node, "groups", column),
                                    rejects_null);
    return passes_column(node, column) && add_column(out, at->below, column, rejects_null);
}

/* False for structs and the like, and for text with a collation. */
static bool add_type(buf *sql, const json_t *type) {
    const json_t *info = json_object_get(type, "type_info");
    if (plan_member_is(type, "id", "LIST")) {
        bool ok = add_type(sql, json_object_get(info, "child_type"));
        buf_add_text(sql, "[]");
        return ok;
    }
    buf_add_text(sql, member_text(type, "id"));
    if (plan_member_is(type, "id", "DECIMAL")) {
        buf_printf(sql, "(%zu,%zu)", plan_number(info, "width"), plan_number(info, "scale"));
        return true;
    }
    return !*member_text(info, "collation") && !*member_text(info, "alias") &&
           (is_among(type, "id",
                     " BOOLEAN TINYINT SMALLINT INTEGER BIGINT HUGEINT UTINYINT USMALLINT UINTEGER "
                     "UBIGINT FLOAT DOUBLE VARCHAR BLOB DATE TIME TIMESTAMP TIMESTAMP_S "
                     "TIMESTAMP_MS TIMESTAMP_NS INTERVAL UUID ") ||
            plan_member_is(type, "id", "TIMESTAMP WITH TIME ZONE"));
}

static bool close_cast(buf *sql, const json_t *type) {
    buf_add_text(sql, " AS ");
    bool ok = add_type(sql, type);
    buf_add_byte(sql, ')');
    return ok;
}

static void add_decimal(buf *sql, long long scaled, int scale) {
    char *digits = text_format("%0*lld", scale + 2, scaled);
    int whole = (int)strlen(digits) - scale;
    buf_printf(sql, "'%.*s.%s'", whole, digits, digits + whole);
    free(digits);
}

static bool add_constant(buf *sql, const json_t *constant) {
    const json_t *type = json_object_get(constant, "type");
    const json_t *value = json_object_get(constant, "value");
    long long integer = json_integer_value(value);
    bool is_null = json_is_true(json_object_get(constant, "is_null"));
    if (plan_member_is(type, "id", "NULL")) {
        buf_add_text(sql, "NULL");
        return true;
    }
    buf_add_text(sql, "CAST(");
    if (is_null)
        buf_add_text(sql, "NULL");
    else if (json_is_string(value) && plan_member_is(type, "id", "VARCHAR"))
        sql_add_string(sql, json_string_value(value));
    else if (json_is_boolean(value))
        buf_add_text(sql, json_is_true(value) ? "true" : "false");
    else if (json_is_real(value))
        buf_printf(sql, "'%.17g'", json_real_value(value));
    else if (json_is_integer(value) && plan_member_is(type, "id", "DATE"))
        buf_printf(sql, "DATE '1970-01-01' + %lld", integer);
    else if (json_is_integer(value) && plan_member_is(type, "id", "DECIMAL"))
        add_decimal(sql, integer, (int)plan_number(json_object_get(type, "type_info"), "scale"));
    else if (json_is_integer(value) && is_among(type, "id", " TINYINT SMALLINT INTEGER BIGINT "))
        buf_printf(sql, "%lld", integer);
    else
        return false;
    return close_cast(sql, type);
}

static bool add_cast(key_expression *out, const route *input, const json_t *cast,
                     bool rejects_null) {
    const json_t *type = json_object_get(cast, "return_type");
    const json_t *child = json_object_get(cast, "child");
    if (json_equal(type, json_object_get(child, "return_type")))
        return route_add_expression(out, input, child, rejects_null);
    buf_add_text(&out->sql,
                 json_is_true(json_object_get(cast, "try_cast")) ? "TRY_CAST(" : "CAST(");
    return route_add_expression(out, input, child, rejects_null) && close_cast(&out->sql, type);
}

/* Appends `before`, and then the member. */
static bool add_member(key_expression *out, const route *input, const char *before,
                       const json_t *node, const char *member) {
    buf_add_text(&out->sql, before);
    return route_add_expression(out, input, json_object_get(node, member), false);
}

/* Fails when it is worked out, and a test that fails rules nothing out. */
static bool add_failure(key_expression *out, const json_t *in_place_of) {
    buf_add_text(&out->sql, "CAST(CAST(CAST('' AS INTEGER) AS VARCHAR)");
    return close_cast(&out->sql, json_object_get(in_place_of, "return_type"));
}

/* For a part that is seldom reached, as those are where Athena's functions see to odd cases. */
static bool add_or_fail(key_expression *out, const route *input, const json_t *e) {
    size_t start = out->sql.len;
    key_set keys_before = out->keys_read;
    if (route_add_expression(out, input, e, false))
        return true;
    if (out->sql.len > MAX_EXPRESSION_BYTES)
        return false;
    out->sql.len = start;
    out->keys_read = keys_before;
    return add_failure(out, e);
}

static bool add_coalesce(key_expression *out, const route *input, const json_t *node) {
    buf_add_text(&out->sql, "coalesce(");
    bool ok = route_add_expression(out, input, plan_item(node, "children", 0), false);
    for (size_t i = 1; ok && i < plan_count(node, "children"); i++) {
        buf_add_text(&out->sql, ", ");
        ok = add_or_fail(out, input, plan_item(node, "children", i));
    }
    buf_add_byte(&out->sql, ')');
    return ok;
}

static bool add_case(key_expression *out, const route *input, const json_t *node) {
    bool ok = true;
    buf_add_text(&out->sql, "CASE");
    for (size_t i = 0; ok && i < plan_count(node, "case_checks"); i++) {
        const json_t *check = plan_item(node, "case_checks", i);
        const json_t *result = json_object_get(check, "then_expr");
        key_set keys_before = out->keys_read;
        out->keys_read = 0;
        ok = add_member(out, input, " WHEN ", check, "when_expr");
        bool is_constant = !out->keys_read;
        out->keys_read |= keys_before;
        buf_add_text(&out->sql, " THEN ");
        ok = ok && (is_constant ? add_or_fail(out, input, result)
                                : route_add_expression(out, input, result, false));
    }
    ok = ok && add_member(out, input, " ELSE ", node, "else_expr");
    buf_add_text(&out->sql, " END");
    return ok;
}

typedef struct {
    const char *type, *start, *after_first, *between, *end;
} operator_form;

static bool add_children(key_expression *out, const route *input, const json_t *node,
                         operator_form form) {
    buf_add_text(&out->sql, form.start);
    for (size_t i = 0; i < plan_count(node, "children"); i++) {
        buf_add_text(&out->sql, i == 0 ? "" : i == 1 ? form.after_first : form.between);
        if (!route_add_expression(out, input, plan_item(node, "children", i), false))
            return false;
    }
    buf_add_text(&out->sql, form.end);
    return true;
}

/* Follows a reference out of the lambdas that it is in. */
static const json_t *leave_lambdas(const route **input, const json_t *e) {
    for (; (*input)->transform && plan_member_is(e, "type", "BOUND_REF");
         *input = (*input)->below) {
        size_t index = plan_number(e, "index");
        e = plan_item((*input)->transform, "children", index);
        e = index ? e : plan_item(e, "children", 0);
    }
    return e;
}

static bool add_packed_field(key_expression *out, const route *input, const json_t *extract) {
    const json_t *row = leave_lambdas(&input, plan_item(extract, "children", 0));
    const json_t *name = json_object_get(plan_item(extract, "children", 1), "value");
    const json_t *info = json_object_get(json_object_get(row, "return_type"), "type_info");
    for (size_t i = 0;
         plan_member_is(row, "name", "struct_pack") && i < plan_count(row, "children"); i++)
        if (plan_member_is(plan_item(info, "child_types", i), "first", member_text(name, "value")))
            return route_add_expression(out, input, plan_item(row, "children", i), false);
    return false;
}

/* A lambda over a list of one is how Athena's functions name a value that they use twice. */
static bool add_transform(key_expression *out, const route *input, const json_t *call) {
    const json_t *list = plan_item(call, "children", 0);
    const json_t *lambda = json_object_get(call, "function_data");
    if (!plan_member_is(list, "name", "list_value") || plan_count(list, "children") != 1 ||
        json_is_true(json_object_get(lambda, "has_index")))
        return false;
    bool ok =
        add_member(out, &(route){.below = input, .transform = call}, "[", lambda, "lambda_expr");
    buf_add_byte(&out->sql, ']');
    return ok;
}

/* The type of a bare NULL has no name, nor has a list of them. */
static bool is_nameless(const json_t *type) {
    if (plan_member_is(type, "id", "LIST"))
        return is_nameless(json_object_get(json_object_get(type, "type_info"), "child_type"));
    return plan_member_is(type, "id", "NULL");
}

static bool add_call(key_expression *out, const route *input, const json_t *call) {
    if (plan_member_is(call, "name", "list_transform"))
        return add_transform(out, input, call);
    if (plan_member_is(call, "name", "struct_extract"))
        return add_packed_field(out, input, call);
    /* error() counts as volatile, which TRY refuses. */
    if (plan_member_is(call, "name", "error"))
        return add_failure(out, call);
    /* Binding has taken some arguments away, or the call looks at more than their values. */
    if (plan_count(call, "original_arguments") || is_among(call, "name", " alias vector_type "))
        return false;
    out->has_calls = true;
    const json_t *type = json_object_get(call, "return_type");
    buf_add_text(&out->sql, is_nameless(type) ? "system.main." : "CAST(system.main.");
    sql_add_name(&out->sql, member_text(call, "name"));
    return add_children(out, input, call, (operator_form){NULL, "(", ", ", ", ", ")"}) &&
           (is_nameless(type) || close_cast(&out->sql, type));
}

const char *plan_comparison_sign(const json_t *expression) {
    static const char *const signs[][2] = {
        {"COMPARE_EQUAL", "="},
        {"COMPARE_NOTEQUAL", "<>"},
        {"COMPARE_LESSTHAN", "<"},
        {"COMPARE_GREATERTHAN", ">"},
        {"COMPARE_LESSTHANOREQUALTO", "<="},
        {"COMPARE_GREATERTHANOREQUALTO", ">="},
    };
    for (size_t i = 0; i < COUNT(signs); i++)
        if (plan_member_is(expression, "type", signs[i][0]))
            return signs[i][1];
    return NULL;
}

static bool add_comparison(key_expression *out, const route *input, const json_t *node) {
    const char *sign = plan_comparison_sign(node);
    bool ok = add_member(out, input, "(", node, "left");
    buf_printf(&out->sql, " %s ",
               sign                                                    ? sign
               : plan_member_is(node, "type", "COMPARE_DISTINCT_FROM") ? "IS DISTINCT FROM"
                                                                       : "IS NOT DISTINCT FROM");
    ok = ok && add_member(out, input, "", node, "right");
    buf_add_byte(&out->sql, ')');
    return ok;
}

static bool is_plain_type(const json_t *type) {
    buf unused = {0};
    bool is_plain = add_type(&unused, type) || plan_member_is(type, "id", "NULL");
    buf_free(&unused);
    return is_plain;
}

bool route_add_expression(key_expression *out, const route *input, const json_t *expression,
                          bool rejects_null) {
    static const operator_form forms[] = {
        {"CONJUNCTION_AND", "(", " AND ", " AND ", ")"},
        {"CONJUNCTION_OR", "(", " OR ", " OR ", ")"},
        {"COMPARE_IN", "(", " IN (", ", ", "))"},
        {"COMPARE_NOT_IN", "(", " NOT IN (", ", ", "))"},
        {"OPERATOR_NOT", "(NOT ", "", "", ")"},
        {"OPERATOR_IS_NULL", "(", "", "", " IS NULL)"},
        {"OPERATOR_IS_NOT_NULL", "(", "", "", " IS NOT NULL)"},
        /* A test that fails rules nothing out, so it needs no TRY; see also scan_try. */
        {"OPERATOR_TRY", "", "", "", ""},
    };
    if (out->sql.len > MAX_EXPRESSION_BYTES)
        return false;
    expression = leave_lambdas(&input, expression);
    if (plan_member_is(expression, "type", "BOUND_REF"))
        return is_plain_type(json_object_get(expression, "return_type")) &&
               add_column(out, input, plan_number(expression, "index"), rejects_null);
    if (plan_member_is(expression, "expression_class", "BOUND_CONSTANT"))
        return add_constant(&out->sql, json_object_get(expression, "value"));
    if (plan_member_is(expression, "expression_class", "BOUND_CAST"))
        return add_cast(out, input, expression, rejects_null);
    if (plan_member_is(expression, "expression_class", "BOUND_CASE"))
        return add_case(out, input, expression);
    if (plan_member_is(expression, "expression_class", "BOUND_FUNCTION"))
        return add_call(out, input, expression);
    if (plan_member_is(expression, "expression_class", "BOUND_COMPARISON"))
        return add_comparison(out, input, expression);
    if (plan_member_is(expression, "type", "OPERATOR_COALESCE"))
        return add_coalesce(out, input, expression);
    for (size_t i = 0; i < COUNT(forms); i++)
        if (plan_member_is(expression, "type", forms[i].type))
            return add_children(out, input, expression, forms[i]);
    return false;
}
