#include "query/views.h"

#include "base/memory.h"
#include "query/external/external.h"
#include "query/reading.h"
#include "query/sql_text.h"

#define PATHS "memory.\"" PATHS_SCHEMA "\""

static bool execute_and_free(database *db, buf *sql, error *err) {
    bool ok = database_execute(db, buf_text(sql), err);
    buf_free(sql);
    return ok;
}

static void add_view_name(buf *sql, const table_name *name) {
    buf_add_text(sql, "memory.");
    sql_add_name(sql, name->database);
    buf_add_byte(sql, '.');
    sql_add_name(sql, name->table);
}

bool view_add_database(database *db, const char *name, error *err) {
    buf sql = {0};
    buf_add_text(&sql, "CREATE SCHEMA IF NOT EXISTS memory.");
    sql_add_name(&sql, name);
    return execute_and_free(db, &sql, err);
}

void view_add_path_name(buf *sql, const char *owner, const char *table) {
    char *name = text_format("$%s %s", owner, table);
    buf_add_text(sql, PATHS ".");
    sql_add_name(sql, name);
    free(name);
}

bool view_create(database *db, const scan *s, const char *query, error *err) {
    const table_name *name = &s->snapshot.table.name;
    buf sql = {0};
    if (s->shows_path) {
        buf_add_text(&sql, "CREATE SCHEMA IF NOT EXISTS " PATHS "; CREATE OR REPLACE VIEW ");
        view_add_path_name(&sql, name->database, name->table);
        buf_printf(&sql, " AS %s; ", query);
    }
    buf_add_text(&sql, "CREATE OR REPLACE VIEW ");
    add_view_name(&sql, name);
    buf_printf(&sql, " AS %s",
               s->shows_path ? "SELECT * EXCLUDE (\"" PATH_COLUMN "\") FROM " : query);
    if (s->shows_path)
        view_add_path_name(&sql, name->database, name->table);
    return execute_and_free(db, &sql, err);
}

/* Where a view's values come from. */
typedef struct {
    const char *constant; /* SQL for every column, and for the WHERE; or else NULL */
    file_reading files;
    const parquet_fit *fit; /* or NULL */
    bool is_parsed;         /* by weir_text */
} view_source;

static void add_failure(buf *sql, const char *message) {
    buf_add_text(sql, "error(");
    sql_add_string(sql, message);
    buf_add_byte(sql, ')');
}

/* Each of the following adds ", VALUE AS NAME" for some columns. */
static void add_constant(buf *sql, const char *value, const field *type) {
    buf_printf(sql, ", %s::", value);
    sql_add_type(sql, type);
    buf_add_text(sql, " AS ");
    sql_add_name(sql, type->name);
}

/* As in Athena, a column that some file does not fit fails only the queries that use it. */
static void add_fitted(buf *sql, const view_source *from, size_t index) {
    buf value = {0};
    if (from->fit->problems[index])
        add_failure(&value, from->fit->problems[index]);
    else if (from->fit->read.children[index].lacks_zone)
        buf_printf(&value, "make_timestamptz(epoch_us(c%zu))", index);
    else
        reading_add_column(&from->files, index, &value);
    add_constant(sql, buf_text(&value), &from->fit->shown.children[index]);
    buf_free(&value);
}

static void add_file_column(buf *sql, const view_source *from, const field *schema, size_t index) {
    if (from->constant) {
        add_constant(sql, from->constant, &schema->children[index]);
    } else if (from->fit) {
        add_fitted(sql, from, index);
    } else {
        buf_add_text(sql, ", ");
        if (from->is_parsed)
            buf_printf(sql, "c%zu", index);
        else
            reading_add_column(&from->files, index, sql);
        buf_add_text(sql, " AS ");
        sql_add_name(sql, schema->children[index].name);
    }
}

static void add_keys(buf *sql, const view_source *from, const scan *s) {
    const field *keys = &s->snapshot.table.partition_keys;
    for (size_t i = 0; from->constant && i < keys->child_count; i++)
        add_constant(sql, from->constant, &keys->children[i]);
    char *partition = text_format("weir_partition(%zu, filename)", s->number);
    if (!from->constant)
        scan_add_key_columns(s, partition, sql);
    free(partition);
}

static void add_columns(buf *sql, const view_source *from, const scan *s) {
    const table_def *t = &s->snapshot.table;
    size_t extra = t->file_schema.child_count - 1;
    for (size_t i = 0; i < extra; i++)
        add_file_column(sql, from, &t->file_schema, i);
    add_keys(sql, from, s);
    if (!t->glue || t->declares_extra || s->snapshot.is_fed)
        add_file_column(sql, from, &t->file_schema, extra);
    else if (!extra && !t->partition_keys.child_count) /* a view needs a column */
        add_constant(sql, from->constant ? from->constant : "NULL", t->file_schema.children);
    if (s->shows_path && from->constant)
        add_constant(sql, from->constant, &(field){.name = PATH_COLUMN, .kind = TYPE_STRING});
    else if (s->shows_path)
        buf_printf(sql, ", weir_address(%zu, filename) AS \"" PATH_COLUMN "\"", s->number);
}

static bool create_view(database *db, const scan *s, const view_source *from, error *err) {
    buf sql = {0};
    buf_add_text(&sql, "SELECT");
    size_t first_comma = sql.len;
    add_columns(&sql, from, s);
    sql.ptr[first_comma] = ' ';
    char *patterns = text_format("weir_files(%zu)", s->number);
    buf_add_text(&sql, from->constant ? " WHERE " : " FROM ");
    if (from->constant)
        buf_add_text(&sql, from->constant);
    else if (from->is_parsed)
        buf_printf(&sql, "weir_text(%zu)", s->number);
    else
        reading_add_files(&from->files, patterns, &sql);
    free(patterns);
    bool ok = view_create(db, s, buf_text(&sql), err);
    buf_free(&sql);
    return ok || wrap(err, "cannot read the table %s", s->snapshot.table.name.text);
}

bool view_define_stand_in(database *db, const scan *s, error *err) {
    char *call = text_format("weir_stand_in(%zu)", s->number);
    bool ok = create_view(db, s, &(view_source){call}, err);
    free(call);
    return ok;
}

static bool check_readable(scan *s, error *err) {
    const table_def *t = &s->snapshot.table;
    if (t->format == &format_orc)
        return fail(err, ERR_INPUT,
                    "the table %s is ORC, which DuckDB cannot read: querying it needs Trino",
                    t->name.text);
    return !t->glue || external_check(s, err);
}

/* It fails only when it is run, so that the table is still listed. Every column fails too, or a
 * filter could skip that. */
static bool define_unreadable(database *db, const scan *s, const error *why, error *err) {
    buf failure = {0};
    add_failure(&failure, why->text);
    bool ok = create_view(db, s, &(view_source){buf_text(&failure)}, err);
    buf_free(&failure);
    return ok;
}

bool view_define(database *db, scan *s, error *err) {
    const table_def *t = &s->snapshot.table;
    error why;
    if (!check_readable(s, &why))
        return define_unreadable(db, s, &why, err);
    parquet_fit fit = {0};
    bool ok = t->glue ? external_prepare(s, &fit, err) : scan_list_files(s, 1, err);
    /* DuckDB refuses an empty list of files. */
    view_source from = {s->files.count ? NULL : "NULL", reading_of_table(t, db),
                        .is_parsed = storage_is_text(s->storage.kind)};
    if (fit.problems) {
        from.fit = &fit;
        from.files.schema = &fit.read;
        from.files.has_bare_text = fit.has_bare_text;
    }
    s->is_sampling = true;
    ok = ok && create_view(db, s, &from, err);
    s->is_sampling = false;
    parquet_fit_free(&fit);
    return ok;
}

void view_drop(database *db, const table_name *name) {
    error ignored;
    buf sql = {0};
    buf_add_text(&sql, "DROP VIEW IF EXISTS ");
    add_view_name(&sql, name);
    execute_and_free(db, &sql, &ignored);
}

void view_drop_paths(database *db) {
    error ignored;
    buf sql = {0};
    buf_add_text(&sql, "DROP SCHEMA IF EXISTS " PATHS " CASCADE");
    execute_and_free(db, &sql, &ignored);
}
