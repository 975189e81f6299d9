#include "catalog/json_rows.h"

#include "base/buf.h"
#include "base/json_bytes.h"
#include "base/memory.h"
#include "catalog/sqlite_api.h"

bool sql_rows_to_json(sql_rows rows, json_t *object, const char *name, error *err) {
    if (!json_object_get(object, name))
        json_object_set_new(object, name, json_array());
    while (sql_next(&rows)) {
        json_t *row = json_object();
        for (int i = 0; i < sqlite.column_count(rows.statement); i++) {
            int type = sqlite.column_type(rows.statement, i);
            json_object_set_new(row, sqlite.column_name(rows.statement, i),
                                type == SQLITE_NULL      ? json_null()
                                : type == SQLITE_INTEGER ? json_integer(sql_number(&rows, i))
                                                         : json_from_bytes(sql_text(&rows, i)));
        }
        json_array_append_new(json_object_get(object, name), row);
    }
    return sql_end(&rows, err);
}

static bool put_row(catalog *c, const sql_rows *columns, const char *table, const char *key,
                    const json_t *row, error *err) {
    int all = sqlite.column_count(columns->statement);
    sql_value *values = NEW_ARRAY(sql_value, (size_t)all);
    size_t count = 0;
    buf names = {0}, places = {0};
    for (int i = 0; i < all; i++) {
        const char *name = sqlite.column_name(columns->statement, i);
        const json_t *value = json_object_get(row, name);
        if (!value)
            continue;
        buf_printf(&names, "%s%s", count ? ", " : "", name);
        buf_printf(&places, "%s$%zu", count ? ", " : "", count + 1);
        values[count++] =
            (sql_value){json_is_integer(value), json_integer_value(value), json_to_bytes(value)};
    }
    const char *n = buf_text(&names), *p = buf_text(&places);
    char *sql =
        text_format("INSERT INTO %s (%s) VALUES (%s) ON CONFLICT (%s) DO UPDATE SET (%s) = (%s)",
                    table, n, p, key, n, p);
    bool ok = sql_run(c, sql_keep_text(c, sql), (sql_arguments){values, count}, err);
    for (size_t i = 0; i < count; i++)
        free((char *)values[i].text);
    free(sql);
    free(values);
    buf_free(&names);
    buf_free(&places);
    return ok;
}

bool sql_put_json_rows(catalog *c, const char *table, const char *key, const json_t *rows,
                       error *err) {
    char *sql = text_format("SELECT * FROM %s LIMIT 0", table);
    sql_rows columns = sql_query(c, sql_keep_text(c, sql), NO_ARGUMENTS);
    free(sql);
    sql_next(&columns);
    bool ok = sql_end(&columns, err);
    for (size_t i = 0; ok && i < json_array_size(rows); i++)
        ok = put_row(c, &columns, table, key, json_array_get(rows, i), err);
    return ok;
}
