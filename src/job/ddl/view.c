/* CREATE VIEW. */
#include "base/memory.h"
#include "job/ddl/job.h"
#include "query/sql_text.h"
#include "query/view_text.h"
#include "schema/naming.h"
#include "table/glue_table.h"

static bool is_name(sql_token token) {
    return token.kind == SQL_WORD || token.kind == SQL_QUOTED_NAME;
}

static span bare(sql_token token) {
    size_t quotes = token.kind == SQL_QUOTED_NAME;
    return (span){token.text.ptr + quotes, token.text.len - 2 * quotes};
}

/* The names that the query gives to queries of its own: `NAME AS (`. */
static void find_common_tables(span sql, name_table *out) {
    sql_token name = {0}, as = {0};
    for (sql_token token; (token = sql_take_token(&sql)).kind != SQL_END; name = as, as = token)
        if (is_name(name) && sql_token_is(as, "as") && sql_token_is(token, "("))
            names_add_folded(out, bare(name));
}

/* Adds `DATABASE.TABLE` for each name that follows FROM or JOIN. */
static void find_reads(span sql, const char *current, name_table *out) {
    name_table common = {0};
    find_common_tables(sql, &common);
    sql_token before[2] = {0};
    for (sql_token token; (token = sql_take_token(&sql)).kind != SQL_END;
         before[1] = before[0], before[0] = token) {
        /* As in IS DISTINCT FROM x, and extract(year FROM x). */
        bool is_operator = sql_token_is(before[0], "distinct") ||
                           (sql_token_is(before[1], "(") && !sql_token_is(before[0], "*"));
        if (!sql_token_is(token, "join") && (!sql_token_is(token, "from") || is_operator))
            continue;
        span rest = sql, owner = {0};
        sql_token name = sql_take_token(&rest);
        while (is_name(name) && sql_token_is(sql_take_token(&rest), ".")) {
            owner = bare(name);
            name = sql_take_token(&rest);
        }
        /* One that is new here is added below, and need not be again. */
        size_t known = common.count;
        if (!is_name(name) || (!owner.ptr && names_add_folded(&common, bare(name)) < known))
            continue;
        owner = owner.ptr ? owner : span_of(current);
        char *whole = text_format("%.*s.%.*s", SPAN_ARG(owner), SPAN_ARG(bare(name)));
        names_add_folded(out, span_of(whole));
        free(whole);
    }
    names_free(&common);
}

/* Running the query cannot show this, as it reads the view that is to be replaced. A cycle that the
 * words do not show is refused when it is read. */
static bool check_no_cycle(ddl_job *job, const char *current, error *err) {
    const table_name *own = &job->statement.name;
    name_table reads = {0};
    find_reads(job->statement.query, current, &reads);
    bool ok = true;
    for (size_t i = 0; ok && i < reads.count; i++) {
        char *text = text_from_span(reads.names[i]);
        table_name name;
        table_def other = {0};
        view_text view = {0};
        error none;
        if (table_name_parse(text, &name, &none) &&
            catalog_get_table(job->lake.catalog, &name, &other, &none) && table_is_view(&other) &&
            view_text_read(&other, &view, &none)) {
            ok = strcmp(name.text, own->text) != 0 ||
                 fail(err, ERR_INPUT, "the view %s would read itself", own->text);
            find_reads(span_of(view.sql), view.database, &reads);
        }
        view_text_free(&view);
        table_def_free(&other);
        free(text);
    }
    names_free(&reads);
    return ok;
}

/* The check of its query would read them, and the stored view could not. */
static bool check_no_temporary(const ddl_job *job, error *err) {
    const query_starter *queries = job->queries;
    name_table reads = {0};
    find_reads(job->statement.query, "", &reads);
    bool ok = true;
    for (size_t i = 0; ok && queries->is_temporary && i < reads.count; i++) {
        char *name = text_from_span(reads.names[i]);
        ok = *name != '.' || !queries->is_temporary(queries->context, name + 1) ||
             fail(err, ERR_INPUT, "%s is temporary, so a stored view cannot read it", name + 1);
        free(name);
    }
    names_free(&reads);
    return ok;
}

/* Names that follow the view's own become part of its query, which is then read by name. */
static void add_query(const ddl_statement *s, buf *out) {
    buf_add_text(out, s->columns ? "SELECT * FROM (\n" : "");
    buf_add_span(out, s->query);
    for (size_t i = 0; i < json_array_size(s->columns); i++) {
        buf_add_text(out, i ? ", " : "\n) AS named (");
        sql_add_name(out, json_string_value(json_array_get(s->columns, i)));
    }
    buf_add_text(out, s->columns ? ")" : "");
}

static bool find_columns(ddl_job *job, field *columns, error *err) {
    batch_source *rows = ddl_start_query(job, false, err);
    bool ok = rows && ddl_name_columns(job, rows->schema, columns, err);
    job->queries->finish(job->queries->context);
    for (size_t i = 0; i < columns->child_count; i++)
        for (char *c = columns->children[i].name; *c; c++)
            *c = (char)ascii_lower((uint8_t)*c);
    return ok;
}

bool ddl_describe_view(ddl_job *job, error *err) {
    ddl_statement *s = &job->statement;
    const session_options *given = &job->options->session;
    const char *current = given->database ? given->database : DEFAULT_DATABASE;
    field columns = {0};
    buf query = {0};
    add_query(s, &query);
    bool ok = check_no_temporary(job, err) && (!s->replaces || check_no_cycle(job, current, err)) &&
              find_columns(job, &columns, err) &&
              ((s->input = view_text_input(&s->name, buf_span(&query), given->dialect, current,
                                           &columns)) ||
               fail(err, ERR_INPUT, "a view's text must be UTF-8"));
    if (ok)
        json_object_set_new(json_object_get(s->input, "StorageDescriptor"), "Columns",
                            glue_describe_columns(&columns));
    buf_free(&query);
    field_free(&columns);
    return ok;
}
