#include "query/pruning/prune_projected.h"

#include "base/memory.h"
#include "base/units.h"
#include "query/statement.h"
#include "table/projection.h"

/* Runs are cut into at least this many parts a round, or enough to fill a trial. */
enum { MIN_PARTS = 16, USUAL_TRIAL = 512, MAX_RUNS = 16384 };

/* Indexes of a key's values, both included. */
typedef struct {
    uint64_t first, last;
} index_run;

typedef struct {
    index_run *items;
    size_t count;
    uint128 values;
} run_list;

/* A table of texts: the values of some keys, and how their folders spell each. */
typedef struct {
    const char **values, **spelled;
    size_t rows, width;
} candidates;

typedef struct {
    database *db;
    scan *scan;
    const condition *condition;
    projection projection;
    size_t key; /* that is being narrowed */
    arena text;
    buf scratch;
} narrowing;

static candidates candidates_make(size_t room, size_t width) {
    return (candidates){NEW_ARRAY(const char *, room *width + 1),
                        NEW_ARRAY(const char *, room *width + 1), .width = width};
}

static void candidates_free(candidates *c) {
    free((void *)c->values);
    free((void *)c->spelled);
}

static void copy_row(candidates *to, size_t place, const candidates *from, size_t row) {
    size_t at = to->rows * to->width + place, bytes = from->width * sizeof *from->values;
    memmove((void *)&to->values[at], (const void *)&from->values[row * from->width], bytes);
    memmove((void *)&to->spelled[at], (const void *)&from->spelled[row * from->width], bytes);
}

static const char *key_name(const narrowing *n) {
    return n->scan->snapshot.table.partition_keys.children[n->key].name;
}

static bool refuse_too_many(const narrowing *n, error *err) {
    return fail(err, ERR_INPUT,
                "the query leaves more than %s projected partitions of %s to look at: narrow %s%s "
                "in WHERE",
                count_text(MAX_PROJECTED_PARTITIONS).text, n->scan->snapshot.table.name.text,
                key_name(n), n->key ? ", or a key before it," : "");
}

/* Keeps the rows that may match. Their first column is of the key `first_key`. */
static bool keep_matches(narrowing *n, candidates *c, size_t first_key, error *err) {
    key_set known = 0;
    for (size_t i = 0; i < c->width; i++)
        known |= key_set_of(first_key + i);
    buf sql = {0};
    bool *passes = NULL;
    trial t = {c->values, c->rows, c->width, first_key, false};
    bool ok = !condition_write(n->condition, write_known_test, &known, &sql) ||
              scan_try(n->db, n->scan, &t, buf_text(&sql), &passes, err);
    if (ok && passes) {
        c->rows = 0;
        for (size_t i = 0; i < t.count; i++)
            if (passes[i]) {
                copy_row(c, 0, c, i);
                c->rows++;
            }
    }
    free(passes);
    buf_free(&sql);
    return ok;
}

/* The value that `scratch` spells, or NULL if it is not of the key's type. */
static const char *settle(narrowing *n) {
    return projection_settle(&n->projection, n->key, &n->scratch)
               ? arena_text(&n->text, buf_span(&n->scratch))
               : NULL;
}

/* Adds the value that `scratch` spells. */
static void add_value(narrowing *n, candidates *c) {
    const char *spelled = c->spelled[c->rows] = arena_text(&n->text, buf_span(&n->scratch));
    const char *value = c->values[c->rows] = settle(n);
    bool is_repeat = c->rows && strcmp(spelled, c->spelled[c->rows - 1]) == 0;
    c->rows += value && *spelled && !is_repeat;
}

static void spell(narrowing *n, uint64_t index) {
    n->scratch.len = 0;
    projection_spell(&n->projection, n->key, index, &n->scratch);
}

/* Whether what the test compares never falls along a run. */
static bool is_ordered(const narrowing *n, const condition *test) {
    const projection *p = &n->projection;
    const char *cast = test->cast;
    if (!cast)
        return projection_is_ordered(p, n->key, false);
    if (!strchr(cast, '[') && (strstr(cast, "DECIMAL") || strcmp(cast, "DOUBLE") == 0 ||
                               (strstr(cast, "INT") && strcmp(cast, "INTERVAL") != 0)))
        return projection_is_ordered(p, n->key, true);
    type_kind kind = n->scan->snapshot.table.partition_keys.children[n->key].kind;
    return projection_kind(p, n->key) == TIMES && projection_is_ordered(p, n->key, false) &&
           (strcmp(cast, "DATE") == 0 ||
            (kind != TYPE_TIMESTAMP && strcmp(cast, "TIMESTAMP") == 0) ||
            (kind == TYPE_DATE && strcmp(cast, "TIMESTAMP WITH TIME ZONE") == 0));
}

/* Whether the test can hold for any value from the key's column to the column `last`. */
static bool write_run_test(const condition *test, const void *context, buf *sql) {
    const narrowing *n = context;
    if (!test->sign || test->key != n->key || strcmp(test->sign, "<>") == 0 || !is_ordered(n, test))
        return write_known_test(test, &(key_set){0}, sql);
    const char *colons = test->cast ? "::" : "", *cast = test->cast ? test->cast : "";
    bool is_equality = *test->sign == '=';
    buf any = {0};
    for (size_t i = 0; i < test->constant_count; i++) {
        buf_add_text(&any, i ? " OR true" : "true");
        if (*test->sign != '>')
            buf_printf(&any, " AND k%zu%s%s %s %s", n->key, colons, cast,
                       is_equality ? "<=" : test->sign, test->constants[i]);
        if (*test->sign != '<')
            buf_printf(&any, " AND last%s%s %s %s", colons, cast, is_equality ? ">=" : test->sign,
                       test->constants[i]);
    }
    buf_printf(sql, "(k%zu IS NULL OR last IS NULL OR ", n->key);
    condition_add_guarded(sql, buf_text(&any));
    buf_add_byte(sql, ')');
    buf_free(&any);
    return true;
}

static void add_run(run_list *list, index_run r) {
    *PUSH(list->items, list->count) = r;
    list->values += (uint128)(r.last - r.first) + 1;
}

/* Cuts each run into parts, and keeps those that `sql` lets through. */
static bool refine_runs(narrowing *n, run_list *runs, const char *sql, error *err) {
    run_list parts = {0};
    uint128 size = runs->values / MAX(runs->count * MIN_PARTS, (size_t)USUAL_TRIAL) + 1;
    for (size_t i = 0; i < runs->count; i++)
        for (uint128 at = runs->items[i].first, last = runs->items[i].last; at <= last; at += size)
            add_run(&parts, (index_run){(uint64_t)at, (uint64_t)MIN(at + size - 1, last)});
    const char **ends = NEW_ARRAY(const char *, 2 * parts.count);
    for (size_t i = 0; i < 2 * parts.count; i++) {
        spell(n, i % 2 ? parts.items[i / 2].last : parts.items[i / 2].first);
        ends[i] = settle(n);
    }
    bool *passes = NULL;
    trial t = {ends, parts.count, 2, n->key, .is_of_runs = true};
    bool ok = scan_try(n->db, n->scan, &t, sql, &passes, err);
    free(runs->items);
    *runs = (run_list){0};
    for (size_t i = 0; ok && i < parts.count; i++)
        if (passes[i])
            add_run(runs, parts.items[i]);
    free(passes);
    free((void *)ends);
    free(parts.items);
    return ok;
}

static bool list_range(narrowing *n, candidates *out, error *err) {
    run_list runs = {0};
    uint128 count = projection_count(&n->projection, n->key);
    if (count)
        add_run(&runs, (index_run){0, (uint64_t)(count - 1)});
    buf sql = {0};
    bool ok = true;
    if (condition_write(n->condition, write_run_test, n, &sql))
        while (ok && runs.count <= MAX_RUNS &&
               runs.values > MAX(runs.count * MIN_PARTS, (size_t)4 * USUAL_TRIAL))
            ok = refine_runs(n, &runs, buf_text(&sql), err);
    ok = ok && (runs.values <= MAX_PROJECTED_PARTITIONS || refuse_too_many(n, err));
    *out = candidates_make(ok ? (size_t)runs.values : 0, 1);
    for (size_t i = 0; ok && i < runs.count; i++)
        for (uint128 at = runs.items[i].first; at <= runs.items[i].last; at++) {
            spell(n, (uint64_t)at);
            add_value(n, out);
        }
    buf_free(&sql);
    free(runs.items);
    return ok;
}

/* `constants` starts with a comma, unless it is empty. */
static bool list_constants(narrowing *n, const char *constants, candidates *out, error *err) {
    char *sql = text_format("SELECT unnest([NULL%s])::VARCHAR", constants);
    name_table texts = {0};
    bool ok = statement_read_texts(n->db, sql, &texts, err);
    *out = candidates_make(texts.count, 1);
    for (size_t i = 0; i < texts.count; i++) {
        span text = texts.names[i];
        n->scratch.len = 0;
        buf_add_span(&n->scratch, text);
        if (projection_covers(&n->projection, n->key, text) && !memchr(text.ptr, 0, text.len))
            add_value(n, out);
    }
    names_free(&texts);
    free(sql);
    return ok;
}

static bool list_values(narrowing *n, candidates *out, error *err) {
    projected_kind kind = projection_kind(&n->projection, n->key);
    bool takes_constants =
        kind == ANY_VALUE ||
        (kind == INTEGERS && !projection_is_ordered(&n->projection, n->key, false));
    buf constants = {0};
    bool ok;
    if (takes_constants && condition_add_values(n->condition, n->key, &constants))
        ok = list_constants(n, buf_text(&constants), out, err);
    else if (kind == ANY_VALUE)
        ok = fail(err, ERR_INPUT,
                  "the partition key %s of %s is injected: give its values in WHERE, with = or IN",
                  key_name(n), n->scan->snapshot.table.name.text);
    else
        ok = list_range(n, out, err);
    buf_free(&constants);
    return ok && keep_matches(n, out, n->key, err);
}

/* Gives each row of the product each value of the next key. */
static bool extend(narrowing *n, candidates *product, const candidates *values, error *err) {
    if (product->rows * values->rows > MAX_PROJECTED_PARTITIONS)
        return refuse_too_many(n, err);
    candidates wider = candidates_make(product->rows * values->rows, product->width + 1);
    for (size_t i = 0; i < product->rows; i++)
        for (size_t v = 0; v < values->rows; v++, wider.rows++) {
            copy_row(&wider, 0, product, i);
            copy_row(&wider, product->width, values, v);
        }
    candidates_free(product);
    *product = wider;
    return !n->key || keep_matches(n, product, 0, err);
}

static bool add_partitions(narrowing *n, const candidates *c, error *err) {
    snapshot *s = &n->scan->snapshot;
    for (size_t i = 0; i < c->rows; i++) {
        n->scratch.len = 0;
        if (!projection_add_location(&n->projection, &s->table, s->location,
                                     &c->spelled[i * c->width], &n->scratch, err))
            return false;
        snapshot_add_partition(s, &c->values[i * c->width], buf_text(&n->scratch));
    }
    return true;
}

bool prune_add_projected(database *db, scan *s, const condition *c, error *err) {
    narrowing n = {.db = db, .scan = s, .condition = c};
    bool ok = projection_read(&s->snapshot.table, &n.projection, err) &&
              projection_check_listable(&n.projection, err);
    candidates product = candidates_make(1, 0);
    product.rows = ok && n.projection.is_enabled;
    /* WHERE 1 = 0 and LIMIT 0 need no values for an injected key. */
    ok = ok && (!product.rows || keep_matches(&n, &product, 0, err));
    for (; ok && product.rows && n.key < n.projection.key_count; n.key++) {
        candidates values = {0};
        ok = list_values(&n, &values, err) && extend(&n, &product, &values, err);
        candidates_free(&values);
    }
    ok = ok && add_partitions(&n, &product, err);
    candidates_free(&product);
    projection_free(&n.projection);
    arena_free(&n.text);
    buf_free(&n.scratch);
    return ok;
}
