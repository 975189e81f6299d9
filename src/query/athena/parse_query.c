/* Queries and relations. */
#include "query/athena/parser.h"

static bool sees_query_word(const token_reader *in, size_t ahead) {
    return token_is(peek(in, ahead), "select with values table");
}

/* In `((SELECT ...) x`, only what follows the inner parentheses tells. */
bool sees_query(const token_reader *in, size_t ahead) {
    size_t depth = 0;
    while (depth <= MAX_QUERY_NESTING && token_is(peek(in, ahead + depth), "("))
        depth++;
    if (!sees_query_word(in, ahead + depth))
        return false;
    for (size_t at = ahead + depth, undecided = depth; undecided; at++) {
        const token *t = peek(in, at);
        if (t->kind == TOKEN_END)
            return true;
        depth = depth + token_is(t, "(") - token_is(t, ")");
        if (depth == undecided - 1) {
            undecided--;
            if (!token_is(peek(in, at + 1), ") union intersect except order limit offset fetch"))
                return false;
        }
    }
    return true;
}

/* These words are not reserved, so they are clauses only where a clause could follow. */
static bool sees_clause(const token_reader *in) {
    const token *next = peek(in, 1);
    return (token_is(peek(in, 0), "limit offset") &&
            (next->kind == TOKEN_NUMBER || token_is(next, "all ? - ("))) ||
           sees(in, "FETCH FIRST") || sees(in, "FETCH NEXT") ||
           (sees(in, "WINDOW") && token_is(peek(in, 2), "as")) ||
           (sees(in, "TABLESAMPLE") && token_is(next, "bernoulli system")) ||
           sees(in, "MATCH_RECOGNIZE (") || (sees(in, "QUALIFY") && token_is_name(next));
}

static node *parse_column_names(token_reader *in) {
    if (!takes(in, "("))
        return NULL;
    node *names = parse_list(in, parse_name);
    expect(in, ")");
    return names;
}

static void parse_alias(token_reader *in, node *named) {
    if (takes(in, "AS") || (token_is_name(peek(in, 0)) && !sees_clause(in)))
        named->text = parse_name(in)->text;
}

static node *parse_relation(token_reader *in);

static node *parse_table(token_reader *in) {
    node *table = new_node(in, NODE_TABLE, NULL, 0);
    if (peek(in, 0)->kind == TOKEN_STRING)
        refuse(in->r, table->at, "Athena's SQL reads tables, not files: name a table here");
    do
        add_part(in, table, parse_name(in));
    while (takes(in, "."));
    if (sees(in, "("))
        refuse(in->r, table->at, "the table function %.60s is not supported",
               table->parts[table->count - 1]->text);
    if (sees(in, "FOR"))
        refuse(in->r, peek(in, 0)->at, "FOR TIMESTAMP and FOR VERSION are not supported");
    if (sees(in, "-"))
        refuse(in->r, peek(in, 0)->at, "a name with a hyphen needs double quotes");
    return table;
}

static node *parse_plain_relation(token_reader *in) {
    node *n = new_node(in, NODE_DERIVED, NULL, 0);
    if (sees(in, "TABLE (") || sees(in, "JSON_TABLE"))
        refuse(in->r, n->at, "table functions are not supported");
    if (takes(in, "UNNEST (")) {
        n->kind = NODE_UNNEST;
        parse_into(in, n, parse_expression);
        expect(in, ")");
        n->flag = takes(in, "WITH ORDINALITY");
        return n;
    }
    n->flag = takes(in, "LATERAL (");
    if (!n->flag && !takes(in, "("))
        return parse_table(in);
    if (n->flag || sees_query(in, 0))
        add_part(in, n, parse_query(in));
    else
        n = parse_relation(in);
    expect(in, ")");
    return n;
}

static node *parse_sampled_relation(token_reader *in) {
    node *named = new_node(in, NODE_NAMED, NULL, 2);
    named->parts[0] = parse_plain_relation(in);
    parse_alias(in, named);
    if (named->text)
        named->parts[1] = parse_column_names(in);
    if (sees(in, "MATCH_RECOGNIZE"))
        refuse(in->r, peek(in, 0)->at, "MATCH_RECOGNIZE is not supported");
    if (!takes(in, "TABLESAMPLE BERNOULLI (") && !takes(in, "TABLESAMPLE SYSTEM ("))
        return named;
    node *sample = new_node(in, NODE_SAMPLE, NULL, 0);
    add_part(in, sample, named);
    add_part(in, sample, parse_number(in));
    expect(in, ")");
    return sample;
}

static const char *take_join(token_reader *in) {
    static const char *const kinds[] = {"CROSS", "INNER", "LEFT", "RIGHT", "FULL"};
    if (sees(in, "NATURAL"))
        refuse(in->r, peek(in, 0)->at, "NATURAL JOIN is not supported: write JOIN ... USING");
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (takes(in, kinds[i])) {
            if (i >= 2)
                takes(in, "OUTER");
            expect(in, "JOIN");
            return kinds[i];
        }
    }
    return takes(in, "JOIN") ? "INNER" : NULL;
}

static node *parse_relation(token_reader *in) {
    if (!rewriter_descend(in->r, peek(in, 0)->at))
        return new_node(in, NODE_LIST, NULL, 0);
    node *left = parse_sampled_relation(in);
    for (const char *kind; (kind = take_join(in));) {
        node *join = new_node(in, NODE_JOIN, kind, 4);
        bool is_cross = strcmp(kind, "CROSS") == 0;
        join->parts[0] = left;
        join->parts[1] = is_cross ? parse_sampled_relation(in) : parse_relation(in);
        if (!is_cross && takes(in, "ON"))
            join->parts[2] = parse_expression(in);
        else if (!is_cross && takes(in, "USING"))
            join->parts[3] = parse_column_names(in);
        if (!is_cross && !join->parts[2] && !join->parts[3])
            refuse_token(in, "ON or USING (...)");
        left = join;
    }
    in->r->depth--;
    return left;
}

static node *parse_from(token_reader *in) {
    node *left = parse_relation(in);
    while (takes(in, ",")) {
        node *join = new_node(in, NODE_JOIN, "CROSS", 4);
        join->parts[0] = left;
        join->parts[1] = parse_relation(in);
        left = join;
    }
    return left;
}

static node *parse_item(token_reader *in) {
    node *item = new_node(in, NODE_NAMED, NULL, 2), *star = new_node(in, NODE_STAR, NULL, 1);
    item->parts[0] = star;
    if (takes(in, "*"))
        return item;
    node *value = parse_expression(in);
    if (takes(in, ". *")) {
        star->parts[0] = value;
        item->parts[1] = takes(in, "AS") ? parse_column_names(in) : NULL;
        return item;
    }
    item->parts[0] = value;
    parse_alias(in, item);
    return item;
}

static node *parse_grouping_set(token_reader *in) {
    node *set = new_node(in, NODE_LIST, NULL, 0);
    if (takes(in, "( )"))
        return set;
    node *value = parse_expression(in);
    if (value->kind == NODE_ROW && value->count > 1)
        return value->kind = NODE_LIST, value;
    add_part(in, set, value);
    return set;
}

static node *parse_grouping(token_reader *in) {
    static const char *const kinds[] = {"ROLLUP", "CUBE", "GROUPING SETS"};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (takes(in, kinds[i])) {
            expect(in, "(");
            node *sets = parse_into(in, new_node(in, NODE_SETS, kinds[i], 0), parse_grouping_set);
            expect(in, ")");
            return sets;
        }
    }
    return parse_grouping_set(in);
}

static node *parse_named_window(token_reader *in) {
    node *named = new_node(in, NODE_NAMED, parse_name(in)->text, 2);
    expect(in, "AS");
    named->parts[0] = parse_window(in);
    return named;
}

static node *parse_select(token_reader *in) {
    node *select = new_node(in, NODE_SELECT, NULL, SELECT_PARTS);
    expect(in, "SELECT");
    select->flag = takes(in, "DISTINCT");
    if (!select->flag && !token_is(peek(in, 1), ", . from"))
        takes(in, "ALL");
    select->parts[SELECT_ITEMS] = parse_list(in, parse_item);
    if (takes(in, "FROM"))
        select->parts[SELECT_FROM] = parse_from(in);
    if (takes(in, "WHERE"))
        select->parts[SELECT_WHERE] = parse_expression(in);
    if (takes(in, "GROUP BY")) {
        bool is_distinct = !takes(in, "ALL") && takes(in, "DISTINCT");
        select->parts[SELECT_GROUPS] = parse_list(in, parse_grouping);
        select->parts[SELECT_GROUPS]->flag = is_distinct;
    }
    if (takes(in, "HAVING"))
        select->parts[SELECT_HAVING] = parse_expression(in);
    if (takes(in, "WINDOW"))
        select->parts[SELECT_WINDOWS] = parse_list(in, parse_named_window);
    if (sees(in, "QUALIFY"))
        refuse(in->r, peek(in, 0)->at, "QUALIFY is not Athena's SQL: filter in an outer query");
    return select;
}

static node *parse_table_query(token_reader *in) {
    node *select = new_node(in, NODE_SELECT, NULL, SELECT_PARTS);
    node *item = new_node(in, NODE_NAMED, NULL, 2);
    item->parts[0] = new_node(in, NODE_STAR, NULL, 1);
    select->parts[SELECT_ITEMS] = new_node(in, NODE_LIST, NULL, 0);
    add_part(in, select->parts[SELECT_ITEMS], item);
    select->parts[SELECT_FROM] = parse_table(in);
    return select;
}

static node *parse_term(token_reader *in) {
    if (takes(in, "TABLE"))
        return parse_table_query(in);
    if (takes(in, "VALUES"))
        return parse_into(in, new_node(in, NODE_VALUES, NULL, 0), parse_expression);
    if (!takes(in, "("))
        return parse_select(in);
    node *query = parse_query(in);
    expect(in, ")");
    return query;
}

static node *parse_operations(token_reader *in, const char *words, node *(*parse)(token_reader *)) {
    node *first = parse(in);
    if (!token_is(peek(in, 0), words))
        return first;
    node *chain = new_node(in, NODE_OPERATIONS, NULL, 0);
    add_part(in, chain, first);
    while (token_is(peek(in, 0), words)) {
        node *operation = new_node(in, NODE_OPERATION, lower_case(in->r, peek(in, 0)->text), 1);
        take(in);
        operation->flag = !takes(in, "DISTINCT") && takes(in, "ALL");
        operation->parts[0] = parse(in);
        add_part(in, chain, operation);
    }
    return chain;
}

static node *parse_intersections(token_reader *in) {
    return parse_operations(in, "intersect", parse_term);
}

static node *parse_common_table(token_reader *in) {
    node *named = new_node(in, NODE_NAMED, NULL, 2);
    named->text = parse_name(in)->text;
    named->parts[1] = parse_column_names(in);
    expect(in, "AS (");
    named->parts[0] = parse_query(in);
    expect(in, ")");
    return named;
}

static node *parse_count(token_reader *in) {
    node *count = parse_number(in);
    if (count->kind != NODE_INTEGER || *count->text == '-')
        refuse(in->r, count->at, "a count of rows is a whole number, 0 or more");
    return count;
}

static void parse_limits(token_reader *in, node *query) {
    if (takes(in, "OFFSET")) {
        query->parts[QUERY_OFFSET] = parse_count(in);
        if (!takes(in, "ROW"))
            takes(in, "ROWS");
    }
    if (takes(in, "LIMIT")) {
        query->parts[QUERY_LIMIT] = takes(in, "ALL") ? NULL : parse_count(in);
        if (sees(in, "OFFSET"))
            refuse(in->r, peek(in, 0)->at, "in Athena's SQL, OFFSET comes before LIMIT");
    } else if (takes(in, "FETCH FIRST") || takes(in, "FETCH NEXT")) {
        query->parts[QUERY_LIMIT] = token_is(peek(in, 0), "row rows")
                                        ? new_node(in, NODE_INTEGER, "1", 0)
                                        : parse_count(in);
        if (!takes(in, "ROW"))
            expect(in, "ROWS");
        if (sees(in, "WITH"))
            query->parts[QUERY_TIES] = new_node(in, NODE_LIST, NULL, 0);
        expect(in, query->parts[QUERY_TIES] ? "WITH TIES" : "ONLY");
    }
}

node *parse_query(token_reader *in) {
    node *query = new_node(in, NODE_QUERY, NULL, QUERY_PARTS);
    if (!rewriter_descend(in->r, query->at))
        return query;
    if (takes(in, "WITH")) {
        query->flag = takes(in, "RECURSIVE");
        query->parts[QUERY_WITH] = parse_list(in, parse_common_table);
    }
    query->parts[QUERY_BODY] = parse_operations(in, "union except", parse_intersections);
    if (takes(in, "ORDER BY"))
        query->parts[QUERY_ORDER] = parse_list(in, parse_sort_key);
    parse_limits(in, query);
    in->r->depth--;
    return query;
}

static node *parse_explain(token_reader *in) {
    node *explain = new_node(in, NODE_EXPLAIN, NULL, 1);
    explain->flag = takes(in, "ANALYZE");
    if (sees(in, "( TYPE") || sees(in, "( FORMAT") || sees(in, "VERBOSE"))
        refuse(in->r, peek(in, 0)->at, "EXPLAIN's options are not supported");
    explain->parts[0] = parse_query(in);
    return explain;
}

const node *athena_parse(rewriter *r) {
    static const char *const symbols[] = {"<>", "!=", "<=", ">=", "||", "->", "=>", "::", NULL};
    token_reader in = tokens_read(r, symbols);
    if (!sees_query_word(&in, 0) && !token_is(peek(&in, 0), "( explain"))
        refuse_token(&in, "a query: SELECT, WITH, VALUES, TABLE or EXPLAIN");
    node *root = takes(&in, "EXPLAIN") ? parse_explain(&in) : parse_query(&in);
    takes(&in, ";");
    if (peek(&in, 0)->kind != TOKEN_END)
        refuse_token(&in, "the end of the query");
    return root;
}
