#include "query/views.h"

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
static void add_file_columns(buf *sql, const field *schema, size_t from, size_t to) {
    for (size_t i = from; i < to; i++) {
        buf_printf(sql, ", c%zu AS ", i);
        sql_add_name(sql, schema->children[i].name);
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

static void add_files(buf *sql, const scan *s) {
    const field *schema = &s->snapshot.table.file_schema;
    size_t extra = schema->child_count - 1;
    buf partition = {0};
    buf_printf(&partition, "weir_partition(%zu, filename)", s->number);
    add_file_columns(sql, schema, 0, extra);
    scan_add_key_columns(s, buf_text(&partition), sql);
    add_file_columns(sql, schema, extra, extra + 1);
    buf_printf(sql, " FROM read_parquet(weir_files(%zu), filename=true, ", s->number);
    sql_add_parquet_schema(sql, schema);
    buf_add_byte(sql, ')');
    buf_free(&partition);
}

/* read_parquet refuses an empty list. The view of a table that cannot be read fails only when it is
 * run, so that the table is still listed; every column fails too, or a filter could skip that. */
static void add_no_rows(buf *sql, const table_def *table) {
    size_t extra = table->file_schema.child_count - 1;
    buf value = {0};
    if (table->is_unreadable)
        buf_printf(&value,
                   "error('the table %s cannot be read yet: its Glue definition has another format "
                   "than Parquet')",
                   table->name.text);
    else
        buf_add_text(&value, "NULL");
    const char *text = buf_text(&value);
    add_fixed_columns(sql, text, &table->file_schema, 0, extra);
    add_fixed_columns(sql, text, &table->partition_keys, 0, table->partition_keys.child_count);
    add_fixed_columns(sql, text, &table->file_schema, extra, extra + 1);
    buf_printf(sql, " WHERE %s", text);
    buf_free(&value);
}

bool view_define(database *db, scan *s, error *err) {
    if (!scan_list_files(s, 1, err))
        return false;
    buf sql = {0};
    buf_add_text(&sql, "CREATE OR REPLACE VIEW ");
    add_view_name(&sql, &s->snapshot.table.name);
    buf_add_text(&sql, " AS SELECT");
    size_t first_comma = sql.len;
    if (s->files.count)
        add_files(&sql, s);
    else
        add_no_rows(&sql, &s->snapshot.table);
    sql.ptr[first_comma] = ' ';
    s->is_sampling = true;
    bool ok = execute_and_free(db, &sql, err);
    s->is_sampling = false;
    return ok || wrap(err, "cannot read the table %s", s->snapshot.table.name.text);
}

bool view_drop(database *db, const table_name *name, error *err) {
    buf sql = {0};
    buf_add_text(&sql, "DROP VIEW IF EXISTS ");
    add_view_name(&sql, name);
    return execute_and_free(db, &sql, err);
}
