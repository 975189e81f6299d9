#include "catalog/tables.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/name_pattern.h"
#include "catalog/databases.h"
#include "catalog/sql.h"
#include "format/by_name.h"
#include "schema/text.h"

static bool read_name_part(span text, char *out) {
    if (text.len == 0 || text.len > MAX_NAME_BYTES || text.ptr[0] == '-')
        return false;
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = ascii_lower(text.ptr[i]);
        if (!(c >= 'a' && c <= 'z') && !ascii_is_digit(c) && c != '_' && c != '-')
            return false;
        out[i] = (char)c;
    }
    return true;
}

static bool check_unreserved(const char *database, error *err) {
    return (strcmp(database, "information_schema") != 0 && strcmp(database, "pg_catalog") != 0) ||
           fail(err, ERR_USAGE, "SQL keeps the database name %s for itself", database);
}

bool database_name_parse(const char *text, table_name *out, error *err) {
    *out = (table_name){0};
    if (!read_name_part(span_of(text), out->database))
        return fail(err, ERR_USAGE,
                    "'%.300s' is not a database name: use up to %d ASCII letters, digits, _ and -",
                    text, MAX_NAME_BYTES);
    return check_unreserved(out->database, err);
}

bool table_name_parse(const char *text, table_name *out, error *err) {
    *out = (table_name){0};
    const char *dot = strchr(text, '.');
    span database =
        dot ? (span){(const uint8_t *)text, (size_t)(dot - text)} : SPAN(DEFAULT_DATABASE);
    if (!read_name_part(database, out->database) ||
        !read_name_part(span_of(dot ? dot + 1 : text), out->table))
        return fail(err, ERR_USAGE,
                    "'%.300s' is not a table name: write TABLE or DATABASE.TABLE, each with up to "
                    "%d ASCII letters, digits, _ and -",
                    text, MAX_NAME_BYTES);
    if (!check_unreserved(out->database, err))
        return false;
    bool is_default = strcmp(out->database, DEFAULT_DATABASE) == 0;
    size_t len = is_default ? 0 : (size_t)sprintf(out->text, "%s.", out->database);
    memcpy(out->text + len, out->table, strlen(out->table));
    return true;
}

bool table_name_join(const char *database, const char *table, table_name *out, error *err) {
    char *whole = text_format("%s.%s", database, table);
    bool ok = database_name_parse(database, out, err) && table_name_parse(whole, out, err);
    free(whole);
    return ok;
}

void listed_option_add(listed_option *list, const char *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        *PUSH(list->items, list->count) = text_copy(values[i]);
}

void listed_option_free(listed_option *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}

void table_def_free(table_def *t) {
    free(t->location);
    field_free(&t->schema);
    field_free(&t->file_schema);
    field_free(&t->partition_keys);
    field_free(&t->declared);
    listed_option_free(&t->partition_by);
    listed_option_free(&t->unnest);
    listed_option_free(&t->pivot);
    listed_option_free(&t->select);
    free(t->raw);
    free(t->partition_time);
    free(t->prefix);
    free(t->timezone);
    free(t->glue);
    *t = (table_def){0};
}

static bool add_names(sql_rows rows, table_name **names, size_t *count, error *err) {
    bool ok = true;
    while (ok && sql_next(&rows))
        ok = table_name_parse(sql_text(&rows, 0), PUSH(*names, *count), err);
    return sql_end(&rows, err) && ok;
}

static bool read_names(sql_rows rows, table_name **names, size_t *count, error *err) {
    *names = NULL;
    *count = 0;
    return add_names(rows, names, count, err);
}

bool catalog_list_tables(catalog *c, table_name **names, size_t *count, error *err) {
    const char *sql = "SELECT database_name || '.' || name FROM tables"
                      " WHERE name IS NOT NULL ORDER BY database_name, name";
    return read_names(sql_query(c, sql, NO_ARGUMENTS), names, count, err);
}

bool catalog_list_busy_tables(catalog *c, table_name **names, size_t *count, error *err) {
    const char *sql = "SELECT database_name || '.' || name FROM tables WHERE name IS NOT NULL"
                      " AND id IN (SELECT table_id FROM outbox) ORDER BY database_name, name";
    return read_names(sql_query(c, sql, NO_ARGUMENTS), names, count, err);
}

bool catalog_list_table_page(catalog *c, table_page page, table_name **names, size_t *count,
                             error *err) {
    const char *sql =
        "SELECT name FROM tables WHERE database_name = $1 AND name >= $2 ORDER BY name";
    sql_rows rows = sql_query(c, sql, WITH(TEXT(page.database), TEXT(page.from)));
    *names = NULL;
    *count = 0;
    bool ok = true;
    while (ok && *count < page.most && sql_next(&rows))
        if (!*page.pattern || name_matches(page.pattern, sql_text(&rows, 0)))
            ok = table_name_join(page.database, sql_text(&rows, 0), PUSH(*names, *count), err);
    return sql_end(&rows, err) && ok;
}

bool catalog_add_namesakes(catalog *c, const char *name, table_name **names, size_t *count,
                           error *err) {
    const char *sql = "SELECT database_name || '.' || name FROM tables WHERE name = $1";
    return add_names(sql_query(c, sql, WITH(TEXT(name))), names, count, err);
}

/* Cuts off the last slash and what follows it. False if there is none. */
static bool step_out(char *path) {
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = 0;
    return slash != NULL;
}

bool catalog_tables_around(catalog *c, const char *address, table_name **names, size_t *count,
                           error *err) {
    const char *sql = "SELECT database_name || '.' || name FROM tables"
                      " WHERE location = $1 AND name IS NOT NULL ORDER BY id";
    *names = NULL;
    *count = 0;
    char *folder = text_copy(address);
    bool ok = true;
    while (ok && step_out(folder))
        ok = add_names(sql_query(c, sql, WITH(TEXT(folder))), names, count, err);
    free(folder);
    return ok;
}

#define OWN_TABLES                                                                                 \
    "SELECT location, database_name, name FROM tables"                                             \
    " WHERE name IS NOT NULL AND glue IS NULL AND id <> $1"

static bool search_rows(sql_rows rows, table_search *s, error *err) {
    while (!s->location && sql_next(&rows))
        if (s->test(s->context, sql_text(&rows, 0)))
            s->location = text_copy(sql_text(&rows, 0));
    bool ok =
        !s->location || table_name_join(sql_text(&rows, 1), sql_text(&rows, 2), &s->name, err);
    return sql_end(&rows, err) && ok;
}

bool catalog_search_own_tables(catalog *c, table_search *s, error *err) {
    return search_rows(sql_query(c, OWN_TABLES, WITH(NUMBER(s->except_id))), s, err);
}

bool catalog_search_own_tables_near(catalog *c, const char *location, table_search *s, error *err) {
    /* '0' is the character after '/'. */
    const char *within = OWN_TABLES " AND location >= $2 || '/' AND location < $2 || '0'";
    const char *at = OWN_TABLES " AND location = $2";
    char *folder = text_copy(location);
    sql_arguments arguments = WITH(NUMBER(s->except_id), TEXT(folder));
    bool ok = search_rows(sql_query(c, within, arguments), s, err);
    for (bool has_more = true; ok && has_more && !s->location; has_more = step_out(folder))
        ok = search_rows(sql_query(c, at, arguments), s, err);
    free(folder);
    return ok;
}

/* Schema text has no place for field ids, so they are stored beside it, parents first. */
static void print_ids(const field *parent, buf *out) {
    for (size_t i = 0; i < parent->child_count; i++) {
        buf_printf(out, " %d", parent->children[i].id);
        print_ids(&parent->children[i], out);
    }
}

static const char *read_ids(field *parent, const char *text) {
    for (size_t i = 0; i < parent->child_count; i++) {
        char *rest;
        parent->children[i].id = (int32_t)strtol(text, &rest, 10);
        text = read_ids(&parent->children[i], rest);
    }
    return text;
}

static bool put_schema(catalog *c, const table_def *t, const char *role, const field *schema,
                       error *err) {
    buf columns = {0}, ids = {0};
    /* _extra is implied: written out, it would clash with a column that reads a key of its name. */
    field written = *schema;
    written.child_count -= schema == &t->file_schema && schema->child_count;
    schema_print(&written, &columns);
    print_ids(schema, &ids);
    const char *columns_text = buf_text(&columns), *ids_text = buf_text(&ids);
    bool ok = sql_run(c, "INSERT INTO schemas VALUES ($1, $2, $3, $4, $5)",
                      WITH(NUMBER(t->id), NUMBER(t->schema_version), TEXT(role), TEXT(columns_text),
                           TEXT(ids_text)),
                      err);
    buf_free(&columns);
    buf_free(&ids);
    return ok;
}

static bool get_schema(catalog *c, const table_def *t, const char *role, field *out, error *err) {
    sql_rows rows = sql_query(
        c,
        "SELECT columns, field_ids FROM schemas WHERE table_id = $1 AND version = $2 AND role = $3",
        WITH(NUMBER(t->id), NUMBER(t->schema_version), TEXT(role)));
    *out = (field){.kind = TYPE_STRUCT};
    bool ok = sql_next(&rows) || fail(err, ERR_CORRUPT, "it is missing");
    if (ok && *sql_text(&rows, 0))
        ok = schema_parse(span_of(sql_text(&rows, 0)), out, err);
    if (ok && out == &t->file_schema)
        field_add(out, EXTRA_COLUMN, TYPE_STRING);
    if (ok)
        read_ids(out, sql_text(&rows, 1));
    else
        err->code = ERR_CORRUPT;
    return sql_end(&rows, err) && (ok || wrap(err, "the stored schema of %s", t->name.text));
}

static bool put_list(catalog *c, const table_def *t, const char *name, const listed_option *list,
                     error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < list->count; i++)
        ok = sql_run(c, "INSERT INTO listed_options VALUES ($1, $2, $3, $4)",
                     WITH(NUMBER(t->id), TEXT(name), NUMBER(i), TEXT(list->items[i])), err);
    return ok;
}

static bool get_list(catalog *c, const table_def *t, const char *name, listed_option *out,
                     error *err) {
    sql_rows rows = sql_query(
        c, "SELECT option FROM listed_options WHERE table_id = $1 AND name = $2 ORDER BY ordinal",
        WITH(NUMBER(t->id), TEXT(name)));
    while (sql_next(&rows))
        *PUSH(out->items, out->count) = text_copy(sql_text(&rows, 0));
    return sql_end(&rows, err);
}

bool catalog_get_table(catalog *c, const table_name *name, table_def *out, error *err) {
    table_def t = {.name = *name};
    sql_rows rows = sql_query(c,
                              "SELECT id, location, partition_time, timezone, compression, evolves,"
                              " schema_version, version, is_declared, prefix, created, glue,"
                              " declares_extra, is_foreign, format, delimiter, omits_header,"
                              " raw, drops_empty, flattens, requires_filter FROM tables"
                              " WHERE database_name = $1 AND name = $2",
                              WITH(TEXT(name->database), TEXT(name->table)));
    bool ok = sql_next(&rows) || fail(err, ERR_NOT_FOUND, "there is no table %s", name->text);
    if (ok) {
        t.id = sql_number(&rows, 0);
        t.location = text_copy(sql_text(&rows, 1));
        t.partition_time = text_copy(sql_text(&rows, 2));
        t.timezone = text_copy(sql_text(&rows, 3));
        t.evolves = sql_number(&rows, 5);
        t.schema_version = sql_number(&rows, 6);
        t.version = sql_number(&rows, 7);
        t.is_declared = sql_number(&rows, 8);
        t.prefix = text_copy(sql_text(&rows, 9));
        t.created = sql_number(&rows, 10);
        t.glue = text_copy(sql_text(&rows, 11));
        t.declares_extra = sql_number(&rows, 12);
        t.is_foreign = sql_number(&rows, 13);
        t.format = format_named(sql_text(&rows, 14));
        t.csv =
            (csv_style){(uint8_t)sql_number(&rows, 15), sql_number(&rows, 16), .for_table = true};
        t.raw = text_copy(sql_text(&rows, 17));
        t.drops_empty = sql_number(&rows, 18);
        t.flattens = sql_number(&rows, 19);
        t.requires_filter = sql_number(&rows, 20);
        ok = (t.format && codec_from_name(sql_text(&rows, 4), &t.compression)) ||
             fail(err, ERR_CORRUPT, "table %s has an unknown format or compression", name->text);
    }
    ok = sql_end(&rows, err) && ok && get_list(c, &t, "partition-by", &t.partition_by, err) &&
         get_list(c, &t, "unnest", &t.unnest, err) && get_list(c, &t, "pivot", &t.pivot, err) &&
         get_list(c, &t, "select", &t.select, err) &&
         get_schema(c, &t, "records", &t.schema, err) &&
         get_schema(c, &t, "files", &t.file_schema, err) &&
         get_schema(c, &t, "partitions", &t.partition_keys, err) &&
         get_schema(c, &t, "declared", &t.declared, err);
    if (!ok)
        table_def_free(&t);
    *out = t;
    return ok;
}

bool catalog_get_file_schema(catalog *c, const table_def *t, int64_t version, field *out,
                             error *err) {
    table_def then = {.id = t->id, .name = t->name, .schema_version = version};
    bool ok = get_schema(c, &then, "files", &then.file_schema, err);
    *out = then.file_schema;
    return ok;
}

bool catalog_set_schema(catalog *c, const table_def *t, error *err) {
    return put_schema(c, t, "records", &t->schema, err) &&
           put_schema(c, t, "files", &t->file_schema, err) &&
           put_schema(c, t, "partitions", &t->partition_keys, err) &&
           put_schema(c, t, "declared", &t->declared, err) &&
           sql_run(c, "UPDATE tables SET schema_version = $1, requires_filter = $2 WHERE id = $3",
                   WITH(NUMBER(t->schema_version), NUMBER(t->requires_filter), NUMBER(t->id)), err);
}

bool catalog_set_layout(catalog *c, const table_def *t, error *err) {
    const char *compression = codec_name(t->compression);
    return sql_run(c,
                   "UPDATE tables SET partition_time = $1, timezone = $2, compression = $3,"
                   " prefix = $4, format = $5, delimiter = $6, omits_header = $7, raw = $8,"
                   " drops_empty = $9, flattens = $10 WHERE id = $11",
                   WITH(TEXT(t->partition_time), TEXT(t->timezone), TEXT(compression),
                        TEXT(t->prefix), TEXT(t->format->name), NUMBER(t->csv.delimiter),
                        NUMBER(t->csv.omits_header), TEXT(t->raw), NUMBER(t->drops_empty),
                        NUMBER(t->flattens), NUMBER(t->id)),
                   err) &&
           sql_run(c, "DELETE FROM listed_options WHERE table_id = $1", WITH(NUMBER(t->id)), err) &&
           put_list(c, t, "partition-by", &t->partition_by, err) &&
           put_list(c, t, "unnest", &t->unnest, err) && put_list(c, t, "pivot", &t->pivot, err) &&
           put_list(c, t, "select", &t->select, err);
}

bool catalog_add_table(catalog *c, table_def *t, error *err) {
    t->schema_version = 1;
    t->version = 0;
    t->created = clock_now();
    return (catalog_add_database(c, t->name.database, NULL, err) || err->code == ERR_EXISTS) &&
           sql_get_number(c, "SELECT coalesce(max(id), 0) + 1 FROM tables", NO_ARGUMENTS, &t->id,
                          err) &&
           sql_run(c,
                   "INSERT INTO tables VALUES ($1, $2, $3, $4, NULL, '', '', $5, 0, 0, $6, NULL,"
                   " $7, $8, $9, $10, '', 0, 0, NULL, 0, 0, 0)",
                   WITH(NUMBER(t->id), TEXT(t->name.database), TEXT(t->name.table),
                        TEXT(t->location), NUMBER(t->evolves), NUMBER(t->is_declared),
                        NUMBER(t->created), TEXT(t->glue), NUMBER(t->declares_extra),
                        NUMBER(t->is_foreign)),
                   err) &&
           catalog_set_layout(c, t, err) && catalog_set_schema(c, t, err);
}

bool catalog_redefine_table(catalog *c, table_def *t, error *err) {
    t->schema_version++;
    return sql_run(c,
                   "UPDATE tables SET location = $1, glue = $2, declares_extra = $3,"
                   " is_foreign = $4, format = $5 WHERE id = $6",
                   WITH(TEXT(t->location), TEXT(t->glue), NUMBER(t->declares_extra),
                        NUMBER(t->is_foreign), TEXT(t->format->name), NUMBER(t->id)),
                   err) &&
           catalog_set_schema(c, t, err);
}

bool catalog_undeclare_tables(catalog *c, error *err) {
    return sql_run(c, "UPDATE tables SET is_declared = 0 WHERE is_declared = 1", NO_ARGUMENTS, err);
}

bool catalog_declare_table(catalog *c, const table_def *t, error *err) {
    return sql_run(c, "UPDATE tables SET is_declared = 1, evolves = $1 WHERE id = $2",
                   WITH(NUMBER(t->evolves), NUMBER(t->id)), err);
}

bool catalog_next_version(catalog *c, int64_t table_id, int64_t *version, error *err) {
    return sql_get_number(c,
                          "UPDATE tables SET version = version + 1 WHERE id = $1 RETURNING version",
                          WITH(NUMBER(table_id)), version, err);
}
