#include "query/statement.h"

#include "base/memory.h"
#include "query/sql_text.h"

typedef struct {
    statement base;
    database *db;
    duck_prepared *prepared;
    duck_result result;
    duck_arrow_options *arrow;
    field schema;
    batch current;
} running;

static bool check_arrow(duck_error *failure, error *err) {
    if (!failure)
        return true;
    database_fail(duck.error_data_message(failure), err);
    duck.destroy_error_data(&failure);
    return false;
}

/* When one of DuckDB's threads fails, it interrupts the others, and a stream may report that in
 * place of the cause. A run that does not stream reports the cause. */
static bool fail_with_cause(running *r, error *err) {
    database_fail(duck.result_error(&r->result), err);
    if (err->code != ERR_INPUT || !span_starts_with(span_of(err->text), SPAN("INTERRUPT")))
        return false;
    duck.destroy_result(&r->result);
    return duck.execute_prepared(r->prepared, &r->result) != 0 &&
           database_fail(duck.result_error(&r->result), err);
}

static bool next_batch(batch_source *source, const batch **out, error *err) {
    running *r = (running *)source;
    *out = NULL;
    if (!interrupt_check(err))
        return false;
    duck_chunk *chunk = duck.fetch_chunk(r->result);
    if (!chunk && !duck.result_error(&r->result))
        return interrupt_check(err);
    if (!chunk) {
        fail_with_cause(r, err);
        if (r->base.explain)
            r->base.explain(r->base.explain_context, err);
        return false;
    }
    arrow_array rows;
    bool ok = check_arrow(duck.data_chunk_to_arrow(r->arrow, chunk, &rows), err);
    if (ok) {
        batch_from_arrow(&r->current, &rows);
        rows.release(&rows);
        *out = &r->current;
    }
    duck.destroy_data_chunk(&chunk);
    return ok;
}

static void close_statement(batch_source *source) {
    running *r = (running *)source;
    if (source->schema)
        batch_free(&r->current);
    field_free(&r->schema);
    duck.destroy_arrow_options(&r->arrow);
    duck.destroy_result(&r->result);
    duck.destroy_prepare(&r->prepared);
    free(r);
}

static bool execute(running *r, error *err) {
    duck.destroy_result(&r->result);
    return duck.execute_prepared_streaming(r->prepared, &r->result) == 0 ||
           database_fail(duck.result_error(&r->result), err);
}

/* DuckDB makes several statements of a PIVOT. This runs all but the last. */
static bool prepare(running *r, const char *sql, error *err) {
    duck_statements *parts = NULL;
    uint64_t count = duck.extract_statements(r->db->connection, sql, &parts);
    const char *message = duck.extract_statements_error(parts);
    bool ok = count || database_fail(message ? message : "there is no statement", err);
    for (uint64_t i = 0; ok && i < count; i++) {
        duck.destroy_prepare(&r->prepared);
        ok = (duck.prepare_extracted_statement(r->db->connection, parts, i, &r->prepared) == 0 ||
              database_fail(duck.prepare_error(r->prepared), err)) &&
             (i + 1 == count || execute(r, err));
    }
    duck.destroy_extracted(&parts);
    return ok;
}

/* Sets the schema, and prepares the statement again inside casts if its types need any. */
static bool settle_types(running *r, const char *sql, result_use use, error *err) {
    buf outer = {0};
    bool has_casts = false;
    r->schema.kind = TYPE_STRUCT;
    for (size_t i = 0; i < duck.prepared_statement_column_count(r->prepared); i++) {
        char *name = duck.prepared_statement_column_name(r->prepared, i);
        duck_type *type = duck.prepared_statement_column_logical_type(r->prepared, i);
        buf_printf(&outer, "%s #%zu", i ? "," : "SELECT", i + 1);
        if (name && type && result_column_add(&r->schema, name, type, use)) {
            buf_add_text(&outer, "::");
            sql_add_type(&outer, &r->schema.children[i]);
            has_casts = true;
        }
        duck.free(name);
    }
    schema_assign_ids(&r->schema);
    buf_printf(&outer, " FROM (\n%s\n)", sql);
    bool ok = !has_casts || duck.prepared_statement_type(r->prepared) != DUCK_STATEMENT_SELECT ||
              prepare(r, buf_text(&outer), err);
    buf_free(&outer);
    return ok;
}

static bool check_types(running *r, const field *schema, error *err) {
    size_t count = duck.column_count(&r->result);
    duck_type **types = NEW_ARRAY(duck_type *, count);
    const char **names = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++) {
        types[i] = duck.column_logical_type(&r->result, i);
        names[i] = "column";
    }
    arrow_schema found;
    duck.connection_get_arrow_options(r->db->connection, &r->arrow);
    bool ok = check_arrow(duck.to_arrow_schema(r->arrow, types, names, count, &found), err);
    if (ok) {
        ok = arrow_type_matches(&found, schema) ||
             fail(err, ERR_INPUT, "cannot read the types of this result: SELECT from it instead");
        found.release(&found);
    }
    for (size_t i = 0; i < count; i++)
        duck.destroy_logical_type(&types[i]);
    free((void *)types);
    free((void *)names);
    return ok;
}

statement *statement_start(database *db, const char *sql, result_use use, const field *schema,
                           error *err) {
    running *r = NEW(running);
    r->db = db;
    r->base.rows = (batch_source){.next = next_batch, .close = close_statement};
    bool ok = prepare(r, sql, err) && (schema || settle_types(r, sql, use, err)) && execute(r, err);
    r->base.has_rows = ok && duck.result_return_type(r->result) == DUCK_RETURNS_ROWS;
    schema = schema ? schema : &r->schema;
    if (!ok || (r->base.has_rows && !check_types(r, schema, err))) {
        close_statement(&r->base.rows);
        return NULL;
    }
    r->base.is_plan = duck.prepared_statement_type(r->prepared) == DUCK_STATEMENT_EXPLAIN;
    r->base.rows.schema = schema;
    batch_init(&r->current, schema);
    return &r->base;
}

bool statement_read_texts(database *db, const char *sql, name_table *out, error *err) {
    statement *s = statement_start(db, sql, RESULT_FOR_TEXT, NULL, err);
    if (!s)
        return false;
    const batch *b = NULL;
    bool ok;
    while ((ok = s->rows.next(&s->rows, &b, err)) && b)
        for (size_t i = 0; i < b->root.children[0].count; i++)
            names_add(out, ((const span *)b->root.children[0].values)[i]);
    s->rows.close(&s->rows);
    return ok;
}
