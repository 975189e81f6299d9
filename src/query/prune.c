#include "query/prune.h"

#include <jansson.h>
#include <strings.h>

#include "base/memory.h"
#include "query/sql_text.h"
#include "query/statement.h"

/* Trees here are DuckDB's own syntax trees, as json_serialize_sql writes them. */

static const char *text_at(const json_t *node, const char *key) {
    const char *text = json_string_value(json_object_get(node, key));
    return text ? text : "";
}

static bool text_is(const json_t *node, const char *key, const char *value) {
    return strcasecmp(text_at(node, key), value) == 0;
}

static bool is_among(const char *word, const char *const *words, size_t count) {
    return sql_token_is_among((sql_token){SQL_WORD, span_of(word)}, words, count);
}

static bool has(const json_t *node, const char *key) {
    const json_t *value = json_object_get(node, key);
    return json_is_object(value) || json_array_size(value);
}

/* Whether `visit` holds for every object in the tree. */
static bool all_nodes(json_t *tree, bool (*visit)(json_t *node, void *context), void *context) {
    if (json_is_object(tree) && !visit(tree, context))
        return false;
    for (size_t i = 0; i < json_array_size(tree); i++)
        if (!all_nodes(json_array_get(tree, i), visit, context))
            return false;
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at))
        if (!all_nodes(json_object_iter_value(at), visit, context))
            return false;
    return true;
}

typedef struct {
    const table_def *table;
    size_t mentions;
    json_t *where;     /* that filters the table's rows, or NULL */
    const char *alias; /* by which it knows the table */
} search;

/* The table among a FROM's, unless a join or sample lets rows that the WHERE drops affect others.
 */
static const json_t *find_filtered(const json_t *from, const table_name *name) {
    if (has(from, "sample") || has(from, "column_name_alias") || has(from, "using_columns"))
        return NULL;
    if (text_is(from, "type", "BASE_TABLE")) {
        const char *schema = text_at(from, "schema_name");
        bool is_same = text_is(from, "table_name", name->table) &&
                       strcasecmp(*schema ? schema : DEFAULT_DATABASE, name->database) == 0;
        return is_same ? from : NULL;
    }
    bool is_inner = text_is(from, "join_type", "INNER");
    if (!(text_is(from, "ref_type", "REGULAR") || text_is(from, "ref_type", "CROSS")) ||
        !(is_inner || text_is(from, "join_type", "LEFT")))
        return NULL;
    const json_t *left = find_filtered(json_object_get(from, "left"), name);
    return left || !is_inner ? left : find_filtered(json_object_get(from, "right"), name);
}

/* False if the statement could reach the table in a way that its tree does not show. */
static bool note_use(json_t *node, void *context) {
    static const char *const harmless[] = {"unnest", "range", "generate_series", "json_each"};
    search *s = context;
    const table_name *name = &s->table->name;
    if (text_is(node, "type", "TABLE_FUNCTION"))
        return is_among(text_at(json_object_get(node, "function"), "function_name"), harmless,
                        COUNT(harmless));
    /* A `key` is the name of a common table expression. */
    s->mentions += text_is(node, "table_name", name->table) || text_is(node, "key", name->table);
    const json_t *ref = has(node, "where_clause") && !has(node, "sample")
                            ? find_filtered(json_object_get(node, "from_table"), name)
                            : NULL;
    if (ref) {
        s->where = json_object_get(node, "where_clause");
        s->alias = text_at(ref, *text_at(ref, "alias") ? "alias" : "table_name");
    }
    return true;
}

static bool is_key_or_clock(const json_t *names, const search *s) {
    static const char *const clocks[] = {"current_date", "current_timestamp"};
    const char *first = json_string_value(json_array_get(names, 0));
    if (json_array_size(names) == 1)
        return field_find(&s->table->partition_keys, first) ||
               (is_among(first, clocks, COUNT(clocks)) &&
                !field_find(&s->table->file_schema, first));
    return json_array_size(names) == 2 && strcasecmp(first, s->alias) == 0 &&
           field_find(&s->table->partition_keys, json_string_value(json_array_get(names, 1)));
}

/* Whether this part of an expression gives the same for all the rows of a partition. */
static bool is_fixed_in_partition(json_t *node, void *context) {
    static const char *const plain[] = {"",           "BETWEEN",     "CASE",     "CAST",    "TYPE",
                                        "COMPARISON", "CONJUNCTION", "CONSTANT", "OPERATOR"};
    static const char *const changing[] = {
        "random",  "uuid",          "uuidv4",      "uuidv7",    "gen_random_uuid",
        "setseed", "nextval",       "currval",     "sleep_ms",  "stats",
        "error",   "current_query", "vector_type", "write_log", "current_query_id"};
    if (text_is(node, "class", "COLUMN_REF"))
        return is_key_or_clock(json_object_get(node, "column_names"), context);
    /* In `name.upper()` the schema is really a column. */
    if (text_is(node, "class", "FUNCTION"))
        return !is_among(text_at(node, "function_name"), changing, COUNT(changing)) &&
               (text_is(node, "schema", "") || text_is(node, "schema", "main"));
    return is_among(text_at(node, "class"), plain, COUNT(plain));
}

/* The one string that a function of one string returns; the caller frees it. NULL on any error. */
static char *call_function(database *db, const char *function, const char *argument) {
    buf sql = {0};
    buf_printf(&sql, "SELECT %s(", function);
    sql_add_string(&sql, argument);
    buf_add_text(&sql, "::VARCHAR)");
    error ignored;
    char *text = NULL;
    const batch *b = NULL;
    statement *s = statement_start(db, buf_text(&sql), RESULT_FOR_TEXT, NULL, &ignored);
    if (s && s->rows.next(&s->rows, &b, &ignored) && b && b->root.children[0].count)
        text = text_from_span(*(const span *)b->root.children[0].values);
    if (s)
        s->rows.close(&s->rows);
    buf_free(&sql);
    return text;
}

static json_t *parse(database *db, const char *sql) {
    char *text = call_function(db, "json_serialize_sql", sql);
    /* "No location" is a number too large for jansson. */
    static const char nowhere[] = "\"query_location\":18446744073709551615";
    for (char *at = text; at && (at = strstr(at, nowhere)); at += strlen(nowhere))
        memset(strchr(at, ':') + 2, ' ', strlen("8446744073709551615"));
    json_t *tree = text ? json_loads(text, 0, NULL) : NULL;
    free(text);
    return tree;
}

static void collect_conditions(json_t *where, search *s, json_t *conditions) {
    const json_t *parts = json_object_get(where, "children");
    if (text_is(where, "type", "CONJUNCTION_AND"))
        for (size_t i = 0; i < json_array_size(parts); i++)
            collect_conditions(json_array_get(parts, i), s, conditions);
    else if (all_nodes(where, is_fixed_in_partition, s))
        json_array_append(conditions, where);
}

/* SQL for the numbers of the partitions that meet the conditions, or NULL. The caller frees it. */
static char *matching_partitions_sql(database *db, const scan *s, const char *alias,
                                     json_t *conditions) {
    buf sql = {0};
    buf_add_text(&sql, "SELECT #1 FROM (SELECT range AS \"weir partition\"");
    scan_add_key_columns(s, "range", &sql);
    buf_printf(&sql, " FROM range(%zu)) AS ", s->snapshot.partition_count);
    sql_add_name(&sql, alias);
    buf_add_text(&sql, " WHERE true AND true");
    json_t *tree = parse(db, buf_text(&sql)), *parts = NULL;
    char *text = NULL;
    if (tree &&
        json_unpack(tree, "{s[{s{s{so}}}]}", "statements", "node", "where_clause", "children",
                    &parts) == 0 &&
        json_array_extend(parts, conditions) == 0)
        text = json_dumps(tree, JSON_COMPACT);
    char *matching = text ? call_function(db, "json_deserialize_sql", text) : NULL;
    free(text);
    json_decref(tree);
    buf_free(&sql);
    return matching;
}

static bool mark_matches(database *db, const char *sql, bool *may_match, error *err) {
    statement *s = statement_start(db, sql, RESULT_FOR_TEXT, NULL, err);
    if (!s)
        return false;
    const batch *b = NULL;
    bool ok;
    while ((ok = s->rows.next(&s->rows, &b, err)) && b)
        for (size_t i = 0; i < b->rows; i++)
            may_match[((const int64_t *)b->root.children[0].values)[i]] = true;
    s->rows.close(&s->rows);
    return ok;
}

void prune_partitions(database *db, const char *sql, scan *s) {
    if (s->snapshot.partition_count < 2)
        return;
    search found = {.table = &s->snapshot.table};
    json_t *tree = parse(db, sql), *conditions = json_array();
    if (all_nodes(tree, note_use, &found) && found.mentions == 1 && found.where)
        collect_conditions(found.where, &found, conditions);
    char *matching = json_array_size(conditions)
                         ? matching_partitions_sql(db, s, found.alias, conditions)
                         : NULL;
    bool *may_match = NEW_ARRAY(bool, s->snapshot.partition_count);
    /* If a condition fails on some partition, the statement itself is the one to say so. */
    error ignored;
    if (matching && mark_matches(db, matching, may_match, &ignored))
        s->may_match = may_match;
    else
        free(may_match);
    free(matching);
    json_decref(conditions);
    json_decref(tree);
}
