#include "query/athena/translate.h"

#include "base/memory.h"
#include "catalog/tables.h"
#include "query/athena/writer.h"

static void write_statement(writer *w, const node *root) {
    translation *out = w->out;
    bool is_plan = root->kind == NODE_EXPLAIN;
    rows query = write_query(w, &(scope){0}, is_plan ? root->parts[0] : root);
    ask_for_columns(w, query.sql, root->at);
    const char *verb = !is_plan ? "" : root->flag ? "EXPLAIN ANALYZE " : "EXPLAIN ";
    const char *sql = sql_format(w->r, "%s%s", verb, query.sql);
    if (w->r->has_failed)
        return;
    translation_set(out, sql);
    for (size_t i = 0; !is_plan && i < query.count; i++)
        *PUSH(out->names, out->name_count) = text_copy(output_name(w, &query, i));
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
