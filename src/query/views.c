#include "query/views.h"

#include "base/memory.h"
#include "query/reading.h"
#include "query/sql_text.h"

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

/* Each of the following adds ", VALUE AS NAME" for some columns. */
static void add_file_columns(buf *sql, const file_reading *r, size_t from, size_t to) {
    for (size_t i = from; i < to; i++) {
        buf_add_text(sql, ", ");
        reading_add_column(r, i, sql);
        buf_add_text(sql, " AS ");
        sql_add_name(sql, r->schema->children[i].name);
    }
}

static void add_fixed_columns(buf *sql, const char *value, const field *schema, size_t from,
                              size_t to) {
    for (size_t i = from; i < to; i++) {
        buf_printf(sql, ", %s::", value);
        sql_add_type(sql, &schema->children[i]);
        buf_add_text(sql, " AS ");
        sql_add_name(sql, schema->children[i].name);
    }
}

static void add_files(buf *sql, const database *db, const scan *s) {
    file_reading r = reading_of_table(&s->snapshot.table, db);
    size_t extra = r.schema->child_count - 1;
    char *partition = text_format("weir_partition(%zu, filename)", s->number);
    char *patterns = text_format("weir_files(%zu)", s->number);
    add_file_columns(sql, &r, 0, extra);
    scan_add_key_columns(s, partition, sql);
    add_file_columns(sql, &r, extra, extra + 1);
    buf_add_text(sql, s->shows_path ? ", filename AS \"" PATH_COLUMN "\" FROM " : " FROM ");
    reading_add_files(&r, patterns, sql);
    free(partition);
    free(patterns);
}

/* Every column is `value`, and so is the WHERE. */
static void add_constant_row(buf *sql, const scan *s, const char *value) {
    const table_def *table = &s->snapshot.table;
    size_t extra = table->file_schema.child_count - 1;
    add_fixed_columns(sql, value, &table->file_schema, 0, extra);
    add_fixed_columns(sql, value, &table->partition_keys, 0, table->partition_keys.child_count);
    add_fixed_columns(sql, value, &table->file_schema, extra, extra + 1);
    if (s->shows_path)
        buf_printf(sql, ", %s::VARCHAR AS \"" PATH_COLUMN "\"", value);
    buf_printf(sql, " WHERE %s", value);
}

/* DuckDB refuses an empty list of files. The view of a table that cannot be read fails only when it
 * is run, so that the table is still listed; every column fails too, or a filter could skip that.
 */
static void add_no_rows(buf *sql, const scan *s) {
    const table_def *table = &s->snapshot.table;
    buf value = {0};
    if (table->is_unreadable)
        buf_printf(&value,
                   "error('the table %s cannot be read yet: its Glue definition has another format "
                   "than Parquet')",
                   table->name.text);
    else if (!table_is_readable(table))
        buf_printf(
            &value,
            "error('the table %s is ORC, which DuckDB cannot read: querying it needs Trino')",
            table->name.text);
    else
        buf_add_text(&value, "NULL");
    add_constant_row(sql, s, buf_text(&value));
    buf_free(&value);
}

/* Gives the place of the first column's comma, which is to become a space. */
static size_t start_view(buf *sql, const table_name *name) {
    buf_add_text(sql, "CREATE OR REPLACE VIEW ");
    add_view_name(sql, name);
    buf_add_text(sql, " AS SELECT");
    return sql->len;
}

bool view_define_stand_in(database *db, const scan *s, error *err) {
    buf sql = {0};
    char *call = text_format("weir_stand_in(%zu)", s->number);
    size_t first_comma = start_view(&sql, &s->snapshot.table.name);
    add_constant_row(&sql, s, call);
    sql.ptr[first_comma] = ' ';
    free(call);
    return execute_and_free(db, &sql, err);
}

bool view_define(database *db, scan *s, error *err) {
    if (!scan_list_files(s, 1, err))
        return false;
    buf sql = {0};
    size_t first_comma = start_view(&sql, &s->snapshot.table.name);
    if (s->files.count && table_is_readable(&s->snapshot.table))
        add_files(&sql, db, s);
    else
        add_no_rows(&sql, s);
    sql.ptr[first_comma] = ' ';
    s->is_sampling = true;
    bool ok = execute_and_free(db, &sql, err);
    s->is_sampling = false;
    return ok || wrap(err, "cannot read the table %s", s->snapshot.table.name.text);
}

void view_drop(database *db, const table_name *name) {
    error ignored;
    buf sql = {0};
    buf_add_text(&sql, "DROP VIEW IF EXISTS ");
    add_view_name(&sql, name);
    execute_and_free(db, &sql, &ignored);
}
