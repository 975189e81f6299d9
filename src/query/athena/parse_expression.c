/* Expressions, from those that bind tightest to those that bind least. */
#include "query/athena/parser.h"

static node *parse_value(token_reader *in);

static node *node_around(token_reader *in, node_kind kind, const char *text, node *first) {
    node *n = new_node(in, kind, text, 0);
    add_part(in, n, first);
    return n;
}

static node *new_call(token_reader *in, const char *name) {
    node *call = new_node(in, NODE_CALL, name, CALL_PARTS);
    call->parts[CALL_ARGUMENTS] = new_node(in, NODE_LIST, NULL, 0);
    return call;
}

static void add_argument(token_reader *in, node *call, node *argument) {
    add_part(in, call->parts[CALL_ARGUMENTS], argument);
}

node *parse_sort_key(token_reader *in) {
    node *key = new_node(in, NODE_SORT_KEY, NULL, 0);
    add_part(in, key, parse_expression(in));
    bool descends = !takes(in, "ASC") && takes(in, "DESC");
    bool nulls_first = !takes(in, "NULLS LAST") && takes(in, "NULLS FIRST");
    key->text =
        sql_format(in->r, "%s NULLS %s", descends ? "DESC" : "ASC", nulls_first ? "FIRST" : "LAST");
    return key;
}

static node *parse_bound(token_reader *in) {
    static const char *const fixed[] = {"UNBOUNDED PRECEDING", "UNBOUNDED FOLLOWING",
                                        "CURRENT ROW"};
    for (size_t i = 0; i < COUNT(fixed); i++)
        if (takes(in, fixed[i]))
            return new_node(in, NODE_BOUND, fixed[i], 1);
    node *bound = node_around(in, NODE_BOUND, "PRECEDING", parse_expression(in));
    if (takes(in, "FOLLOWING"))
        bound->text = "FOLLOWING";
    else
        expect(in, "PRECEDING");
    return bound;
}

node *parse_window(token_reader *in) {
    node *window = new_node(in, NODE_WINDOW, NULL, 3);
    expect(in, "(");
    if (token_is_name(peek(in, 0)) && !token_is(peek(in, 0), "partition rows range groups"))
        window->text = parse_name(in)->text;
    if (takes(in, "PARTITION BY"))
        window->parts[0] = parse_list(in, parse_expression);
    if (takes(in, "ORDER BY"))
        window->parts[1] = parse_list(in, parse_sort_key);
    if (token_is(peek(in, 0), "rows range groups")) {
        node *frame = window->parts[2] = new_node(in, NODE_FRAME, take(in)->text, 2);
        bool has_end = takes(in, "BETWEEN");
        frame->parts[0] = parse_bound(in);
        if (has_end)
            expect(in, "AND");
        frame->parts[1] = has_end ? parse_bound(in) : new_node(in, NODE_BOUND, "CURRENT ROW", 1);
    }
    if (token_is(peek(in, 0), "measures pattern after initial seek"))
        refuse(in->r, peek(in, 0)->at, "row patterns in windows are not supported");
    expect(in, ")");
    return window;
}

static void parse_call_clauses(token_reader *in, node *call) {
    if (takes(in, "FILTER (")) {
        expect(in, "WHERE");
        call->parts[CALL_FILTER] = parse_expression(in);
        expect(in, ")");
    }
    if (!takes(in, "RESPECT NULLS") && takes(in, "IGNORE NULLS"))
        call->parts[CALL_IGNORES_NULLS] = new_node(in, NODE_LIST, NULL, 0);
    if (sees(in, "OVER (") || (sees(in, "OVER") && token_is_name(peek(in, 1)))) {
        take(in);
        call->parts[CALL_WINDOW] =
            sees(in, "(") ? parse_window(in) : new_node(in, NODE_WINDOW, parse_name(in)->text, 3);
    }
}

static void parse_extract(token_reader *in, node *call) {
    const token *unit = take(in);
    if (!token_is(unit, "year quarter month week day day_of_month day_of_week dow day_of_year doy "
                        "year_of_week yow hour minute second timezone_hour timezone_minute"))
        refuse(in->r, unit->at, "EXTRACT has no field %.60s", unit->text);
    call->text = lower_case(in->r, unit->text);
    expect(in, "FROM");
    add_argument(in, call, parse_value(in));
}

static void parse_position(token_reader *in, node *call) {
    node *part = parse_value(in);
    expect(in, "IN");
    call->text = "strpos";
    add_argument(in, call, parse_value(in));
    add_argument(in, call, part);
}

static void parse_trim(token_reader *in, node *call) {
    bool has_side = token_is(peek(in, 0), "leading trailing both") && !token_is(peek(in, 1), ") ,");
    if (has_side) {
        call->text = sees(in, "LEADING") ? "ltrim" : sees(in, "TRAILING") ? "rtrim" : "trim";
        take(in);
    }
    node *first = has_side && sees(in, "FROM") ? NULL : parse_value(in);
    if (takes(in, "FROM"))
        add_argument(in, call, parse_value(in));
    if (first)
        add_argument(in, call, first);
    if (call->parts[CALL_ARGUMENTS]->count == 1 && takes(in, ","))
        add_argument(in, call, parse_value(in));
}

static void parse_arguments(token_reader *in, node *call) {
    if (strcmp(call->text, "count") == 0 && takes(in, "*"))
        return;
    call->flag = takes(in, "DISTINCT");
    if (!call->flag && !token_is(peek(in, 1), ", ) ."))
        takes(in, "ALL");
    if (!sees(in, ")"))
        parse_into(in, call->parts[CALL_ARGUMENTS], parse_expression);
    if (strcmp(call->text, "substring") == 0 && takes(in, "FROM")) {
        add_argument(in, call, parse_value(in));
        if (takes(in, "FOR"))
            add_argument(in, call, parse_value(in));
    }
    if (takes(in, "ORDER BY"))
        call->parts[CALL_ORDER] = parse_list(in, parse_sort_key);
}

static node *parse_call(token_reader *in) {
    node *call = new_call(in, lower_case(in->r, peek(in, 0)->text));
    if (*call->text == '$')
        refuse(in->r, call->at, "there is no function %.60s", call->text);
    if (token_is(take(in), "try"))
        call->text = "$try";
    take(in);
    if (strcmp(call->text, "extract") == 0)
        parse_extract(in, call);
    else if (strcmp(call->text, "position") == 0)
        parse_position(in, call);
    else if (strcmp(call->text, "trim") == 0)
        parse_trim(in, call);
    else
        parse_arguments(in, call);
    if (strcmp(call->text, "listagg") == 0 && takes(in, ") WITHIN GROUP ( ORDER BY"))
        call->parts[CALL_ORDER] = parse_list(in, parse_sort_key);
    expect(in, ")");
    parse_call_clauses(in, call);
    return call;
}

static node *parse_case(token_reader *in) {
    node *n = new_node(in, NODE_CASE, NULL, 2);
    take(in);
    if (!sees(in, "WHEN"))
        n->parts[0] = parse_expression(in);
    do {
        expect(in, "WHEN");
        add_part(in, n, parse_expression(in));
        expect(in, "THEN");
        add_part(in, n, parse_expression(in));
    } while (sees(in, "WHEN"));
    if (takes(in, "ELSE"))
        n->parts[1] = parse_expression(in);
    expect(in, "END");
    return n;
}

static node *parse_cast(token_reader *in) {
    node *cast = new_node(in, NODE_CAST, NULL, 1);
    cast->flag = token_is(take(in), "try_cast");
    take(in);
    cast->parts[0] = parse_expression(in);
    expect(in, "AS");
    cast->type = parse_type(in);
    expect(in, ")");
    return cast;
}

static node *parse_typed_literal(token_reader *in) {
    node *cast = new_node(in, NODE_CAST, "literal", 1);
    cast->type = parse_type(in);
    cast->parts[0] = parse_string(in);
    return cast;
}

/* A keyword, then a list in brackets. */
static node *parse_enclosed(token_reader *in, node_kind kind, const char *closing) {
    node *n = new_node(in, kind, NULL, 0);
    take(in);
    take(in);
    if (kind == NODE_EXISTS)
        add_part(in, n, parse_query(in));
    else if (kind != NODE_ARRAY || !sees(in, closing))
        parse_into(in, n, parse_expression);
    expect(in, closing);
    return n;
}

static bool sees_lambda(const token_reader *in) {
    if (!sees(in, "("))
        return token_is(peek(in, 1), "->");
    size_t i = 1;
    while (token_is_name(peek(in, i)) && token_is(peek(in, i + 1), ","))
        i += 2;
    return token_is(peek(in, i + 1), ")") && token_is(peek(in, i + 2), "->");
}

static node *parse_lambda(token_reader *in) {
    node *lambda = new_node(in, NODE_LAMBDA, NULL, 2);
    bool is_enclosed = takes(in, "(");
    lambda->parts[0] = parse_list(in, parse_name);
    if (is_enclosed)
        expect(in, ")");
    expect(in, "->");
    lambda->parts[1] = parse_expression(in);
    return lambda;
}

static node *parse_parenthesized(token_reader *in) {
    node *n = new_node(in, sees_query(in, 1) ? NODE_SUBQUERY : NODE_ROW, NULL, 0);
    take(in);
    if (n->kind == NODE_SUBQUERY)
        add_part(in, n, parse_query(in));
    else
        parse_into(in, n, parse_expression);
    expect(in, ")");
    return n->kind == NODE_ROW && n->count == 1 ? n->parts[0] : n;
}

static node *parse_bare_call(token_reader *in) {
    node *call = new_call(in, lower_case(in->r, peek(in, 0)->text));
    take(in);
    return call;
}

static node *parse_keyword_literal(token_reader *in) {
    node *n = new_node(in, NODE_LITERAL, lower_case(in->r, peek(in, 0)->text), 0);
    take(in);
    return n;
}

static node *parse_atom(token_reader *in) {
    static const char clocks[] = "current_date current_time current_timestamp localtime "
                                 "localtimestamp current_user current_catalog current_schema";
    const token *t = peek(in, 0), *next = peek(in, 1);
    if (t->kind == TOKEN_NUMBER || (sees(in, "-") && next->kind == TOKEN_NUMBER))
        return parse_number(in);
    if (sees_string(in))
        return parse_string(in);
    if (sees_lambda(in))
        return parse_lambda(in);
    if (sees(in, "("))
        return parse_parenthesized(in);
    if (token_is(t, "null true false"))
        return parse_keyword_literal(in);
    if (sees(in, "CASE"))
        return parse_case(in);
    if (sees(in, "CAST (") || sees(in, "TRY_CAST ("))
        return parse_cast(in);
    if (sees(in, "ARRAY ["))
        return parse_enclosed(in, NODE_ARRAY, "]");
    if (sees(in, "ROW ("))
        return parse_enclosed(in, NODE_ROW, ")");
    if (sees(in, "EXISTS (") || sees(in, "GROUPING ("))
        return parse_enclosed(in, sees(in, "EXISTS") ? NODE_EXISTS : NODE_GROUPING, ")");
    if (sees(in, "X") && next->kind == TOKEN_STRING && next->at == t->end)
        return parse_bytes(in);
    if (sees(in, "INTERVAL") && (next->kind == TOKEN_STRING || next->kind == TOKEN_NUMBER ||
                                 (token_is(next, "+ -") && peek(in, 2)->kind == TOKEN_STRING)))
        return parse_interval(in);
    if ((token_is_name(t) && next->kind == TOKEN_STRING) || sees(in, "DOUBLE PRECISION"))
        return parse_typed_literal(in);
    if (token_is(next, "(") &&
        (token_is_name(t) || token_is(t, "extract trim normalize listagg") || token_is(t, clocks)))
        return parse_call(in);
    if (token_is(t, clocks))
        return parse_bare_call(in);
    if (token_is(t, "json_array json_exists json_object json_query json_value"))
        refuse(in->r, t->at, "%s is not supported: use json_extract or json_extract_scalar",
               t->text);
    else if (sees(in, "?"))
        refuse(in->r, t->at, "no value was given for this parameter");
    else if (!token_is_name(t) && !sees(in, "`"))
        refuse_token(in, "an expression");
    return parse_name(in);
}

/* Takes the operator, which is `tokens` long. */
static node *start_operator(token_reader *in, const char *name, size_t tokens, node *left) {
    node *call = new_call(in, name);
    in->next += tokens;
    if (left)
        add_argument(in, call, left);
    return call;
}

static node *parse_primary(token_reader *in) {
    for (node *n = parse_atom(in);;) {
        if (sees(in, "[")) {
            n = start_operator(in, "$subscript", 1, n);
            add_argument(in, n, parse_value(in));
            expect(in, "]");
        } else if (sees(in, ".") && !sees(in, ". *")) {
            take(in);
            n = node_around(in, NODE_FIELD, NULL, n);
            n->text = parse_name(in)->text;
        } else {
            if (sees(in, "::"))
                refuse(in->r, peek(in, 0)->at, ":: is not Athena's SQL: write CAST(x AS type)");
            return n;
        }
    }
}

static node *parse_signed(token_reader *in) {
    while (takes(in, "+")) {
    }
    if (sees(in, "-") && peek(in, 1)->kind != TOKEN_NUMBER) {
        node *negated = start_operator(in, "$negate", 1, NULL);
        if (rewriter_descend(in->r, negated->at)) {
            add_argument(in, negated, parse_signed(in));
            in->r->depth--;
        }
        return negated;
    }
    node *n = parse_primary(in);
    while (sees(in, "AT TIME ZONE")) {
        n = start_operator(in, "$at_timezone", 3, n);
        add_argument(in, n, parse_primary(in));
    }
    return n;
}

static node *parse_binary(token_reader *in, int level) {
    static const struct {
        const char *symbol, *name;
        int level;
    } operators[] = {{"*", "$multiply", 1}, {"/", "$divide", 1},   {"%", "$modulus", 1},
                     {"+", "$add", 2},      {"-", "$subtract", 2}, {"||", "$concat", 3}};
    if (level == 0)
        return parse_signed(in);
    for (node *n = parse_binary(in, level - 1);;) {
        size_t i = 0;
        while (i < COUNT(operators) &&
               !(operators[i].level == level && sees(in, operators[i].symbol)))
            i++;
        if (i == COUNT(operators))
            return n;
        n = start_operator(in, operators[i].name, 1, n);
        add_argument(in, n, parse_binary(in, level - 1));
    }
}

static node *parse_value(token_reader *in) {
    if (!rewriter_descend(in->r, peek(in, 0)->at))
        return new_node(in, NODE_LIST, NULL, 0);
    node *n = parse_binary(in, 3);
    in->r->depth--;
    return n;
}

static void parse_comparison(token_reader *in, node *n) {
    const char *symbol = take(in)->text;
    n->text = strcmp(symbol, "!=") == 0 ? "<>" : symbol;
    if (!token_is(peek(in, 0), "all any some") || !token_is(peek(in, 1), "(")) {
        add_part(in, n, parse_value(in));
        return;
    }
    n->kind = NODE_QUANTIFIED;
    n->text = sql_format(in->r, "%s %s", n->text, token_is(take(in), "all") ? "ALL" : "ANY");
    take(in);
    add_part(in, n, parse_query(in));
    expect(in, ")");
}

static void parse_in(token_reader *in, node *n) {
    expect(in, "(");
    if (sees_query(in, 0)) {
        n->kind = NODE_QUANTIFIED;
        n->text = "= ANY";
        add_part(in, n, parse_query(in));
    } else {
        n->kind = NODE_IN;
        parse_into(in, n, parse_expression);
    }
    expect(in, ")");
}

static node *parse_predicate(token_reader *in) {
    node *value = parse_value(in);
    if (token_is(peek(in, 0), "ilike rlike regexp similar glob") &&
        (peek(in, 1)->kind == TOKEN_STRING || token_is(peek(in, 1), "to")))
        refuse(in->r, peek(in, 0)->at, "%s is not Athena's SQL: use LIKE or regexp_like",
               peek(in, 0)->text);
    if (!token_is(peek(in, 0), "= <> != < <= > >= is not between in like"))
        return value;
    node *n = node_around(in, NODE_COMPARISON, NULL, value);
    bool is_test = takes(in, "IS"), is_negated = takes(in, "NOT");
    if (is_test && takes(in, "DISTINCT FROM")) {
        n->text = is_negated ? "IS NOT DISTINCT FROM" : "IS DISTINCT FROM";
        add_part(in, n, parse_value(in));
        return n;
    }
    if (is_test) {
        n->kind = NODE_IS_NULL;
        expect(in, "NULL");
    } else if (takes(in, "BETWEEN")) {
        n->kind = NODE_BETWEEN;
        add_part(in, n, parse_value(in));
        expect(in, "AND");
        add_part(in, n, parse_value(in));
    } else if (takes(in, "IN")) {
        parse_in(in, n);
    } else if (takes(in, "LIKE")) {
        n->kind = NODE_LIKE;
        add_part(in, n, parse_value(in));
        add_part(in, n, takes(in, "ESCAPE") ? parse_value(in) : NULL);
    } else if (is_negated) {
        refuse_token(in, "BETWEEN, IN or LIKE");
    } else {
        parse_comparison(in, n);
    }
    if (!is_negated)
        return n;
    node *negation = node_around(in, NODE_NOT, NULL, n);
    negation->at = n->at;
    return negation;
}

static node *parse_negation(token_reader *in) {
    if (!sees(in, "NOT"))
        return parse_predicate(in);
    node *n = new_node(in, NODE_NOT, NULL, 0);
    if (rewriter_descend(in->r, take(in)->at)) {
        add_part(in, n, parse_negation(in));
        in->r->depth--;
    }
    return n;
}

static node *parse_chain(token_reader *in, const char *word, node *(*parse)(token_reader *in)) {
    node *first = parse(in);
    if (!sees(in, word))
        return first;
    node *chain = node_around(in, NODE_LOGIC, word, first);
    while (takes(in, word))
        add_part(in, chain, parse(in));
    return chain;
}

static node *parse_conjunction(token_reader *in) {
    return parse_chain(in, "AND", parse_negation);
}

node *parse_expression(token_reader *in) {
    return parse_chain(in, "OR", parse_conjunction);
}
