#include "query/athena/translate.h"

#include "catalog/tables.h"
#include "query/athena/writer.h"

/* As Trino shows them: `1-2` or `1 02:03:04.500`. */
static const char *interval_text(rewriter *r, size_t number) {
    return sql_format(r,
                      "list_transform([#%zu], lambda i: list_transform([datepart('year', i) * 12 + "
                      "datepart('month', i)], lambda m: list_transform([epoch_ms(i)], lambda t: "
                      "CASE WHEN m < 0 OR t < 0 THEN '-' ELSE '' END || CASE WHEN m <> 0 THEN "
                      "printf('%%d-%%d', abs(m) // 12, abs(m) %% 12) ELSE abs(t) // 86400000 || "
                      "strftime(epoch_ms(abs(t) %% 86400000), ' %%H:%%M:%%S.%%g') END)[1])[1])[1]",
                      number);
}

static const char *with_intervals_as_text(writer *w, const rows *query, const value_type *row) {
    bool has_any = false;
    buf list = {0};
    for (size_t i = 0; i < MIN(query->count, row->inner_count); i++) {
        bool is_interval = row->inner[i].class == CLASS_INTERVAL;
        has_any |= is_interval;
        buf_printf(&list, "%s%s AS %s", i ? ", " : "",
                   is_interval ? interval_text(w->r, i + 1) : sql_format(w->r, "#%zu", i + 1),
                   sql_name(w->r, output_name(w, query, i)));
    }
    const char *items = sql_keep(w->r, &list);
    return has_any ? sql_format(w->r, "SELECT %s FROM (%s)", items, query->sql) : query->sql;
}

static void write_statement(writer *w, const node *root) {
    bool is_plan = root->kind == NODE_EXPLAIN;
    rows query = write_query(w, &(scope){0}, is_plan ? root->parts[0] : root);
    const value_type *row = ask_for_columns(w, query.sql, root->at);
    if (row)
        query.sql = with_intervals_as_text(w, &query, row);
    const char *verb = !is_plan ? "" : root->flag ? "EXPLAIN ANALYZE " : "EXPLAIN ";
    const char *sql = sql_format(w->r, "%s%s", verb, query.sql);
    if (!w->r->has_failed)
        translation_set(w->out, sql);
}

/* Replaces the error with one that has a better place, if it finds one. */
static void search_for_cause(const writer *first, const node *root) {
    error found;
    rewriter r = {first->r->text, &found};
    writer w = {&r,         {&r, first->types.db},     first->database,
                first->out, .refusal = first->refusal, .is_searching = true};
    write_statement(&w, root);
    if (!w.refusal.code)
        *first->r->err = found;
    prober_free(&w.types);
    rewriter_free(&r);
}

bool athena_translate(database *db, span sql, const char *default_database, translation *out,
                      error *err) {
    *out = (translation){0};
    rewriter r = {sql, err};
    writer w = {&r, {&r, db}, default_database ? default_database : DEFAULT_DATABASE, out};
    const node *root = athena_parse(&r);
    if (!r.has_failed)
        write_statement(&w, root);
    if (w.refusal.code)
        search_for_cause(&w, root);
    prober_free(&w.types);
    rewriter_free(&r);
    return !r.has_failed;
}
