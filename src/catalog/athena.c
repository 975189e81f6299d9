#include "catalog/athena.h"

#include <stdio.h>

#include "base/memory.h"
#include "catalog/sql.h"

static json_t *read_all(sql_rows rows, error *err) {
    json_t *all = allocated(json_array());
    bool ok = true;
    while (ok && sql_next(&rows))
        ok = json_array_append_new(all, json_loads(sql_text(&rows, 0), 0, NULL)) == 0 ||
             fail(err, ERR_CORRUPT, "the catalog holds an Athena record that is not JSON");
    if (sql_end(&rows, err) && ok)
        return all;
    json_decref(all);
    return NULL;
}

static json_t *read_one(sql_rows rows, const char *kind, const char *name, error *err) {
    json_t *all = read_all(rows, err), *found = json_incref(json_array_get(all, 0));
    if (all && !found)
        fail(err, ERR_NOT_FOUND, "%s %s was not found", kind, name);
    json_decref(all);
    return found;
}

static char *dump(const json_t *object) {
    return allocated(json_dumps(object, JSON_COMPACT));
}

json_t *catalog_get_work_group(catalog *c, const char *name, error *err) {
    return read_one(
        sql_query(c, "SELECT definition FROM work_groups WHERE name = $1", WITH(TEXT(name))),
        "WorkGroup", name, err);
}

json_t *catalog_work_groups(catalog *c, const char *after, size_t most, error *err) {
    return read_all(
        sql_query(c, "SELECT definition FROM work_groups WHERE name > $1 ORDER BY name LIMIT $2",
                  WITH(TEXT(after), NUMBER(most))),
        err);
}

bool catalog_put_work_group(catalog *c, const char *name, const json_t *group, error *err) {
    char *text = dump(group);
    bool ok = sql_run(c,
                      "INSERT INTO work_groups VALUES ($1, $2)"
                      " ON CONFLICT (name) DO UPDATE SET definition = $2",
                      WITH(TEXT(name), TEXT(text)), err);
    free(text);
    return ok;
}

bool catalog_remove_work_group(catalog *c, const char *name, error *err) {
    return sql_run(c, "DELETE FROM work_groups WHERE name = $1", WITH(TEXT(name)), err);
}

json_t *catalog_get_prepared(catalog *c, const char *group, const char *name, error *err) {
    return read_one(
        sql_query(c,
                  "SELECT definition FROM prepared_statements WHERE work_group = $1 AND name = $2",
                  WITH(TEXT(group), TEXT(name))),
        "PreparedStatement", name, err);
}

json_t *catalog_prepared(catalog *c, const char *group, const char *after, size_t most,
                         error *err) {
    return read_all(sql_query(c,
                              "SELECT definition FROM prepared_statements"
                              " WHERE work_group = $1 AND name > $2 ORDER BY name LIMIT $3",
                              WITH(TEXT(group), TEXT(after), NUMBER(most))),
                    err);
}

bool catalog_put_prepared(catalog *c, const char *group, const char *name, const json_t *statement,
                          error *err) {
    char *text = dump(statement);
    bool ok = sql_run(c,
                      "INSERT INTO prepared_statements VALUES ($1, $2, $3)"
                      " ON CONFLICT (work_group, name) DO UPDATE SET definition = $3",
                      WITH(TEXT(group), TEXT(name), TEXT(text)), err);
    free(text);
    return ok;
}

bool catalog_remove_prepared(catalog *c, const char *group, const char *name, error *err) {
    return sql_run(c, "DELETE FROM prepared_statements WHERE work_group = $1 AND name = $2",
                   WITH(TEXT(group), TEXT(name)), err);
}

bool catalog_add_execution(catalog *c, const execution_entry *entry, const char *group,
                           const char *token, const json_t *record, error *err) {
    char *text = dump(record);
    bool ok = sql_run(c,
                      "INSERT INTO executions VALUES ("
                      "(SELECT coalesce(max(serial), 0) + 1 FROM executions),"
                      " $1, $2, $3, $4, $5, $6)",
                      WITH(TEXT(entry->id), TEXT(group), TEXT(token), NUMBER(entry->submitted),
                           NUMBER(entry->bytes), TEXT(text)),
                      err);
    free(text);
    return ok;
}

bool catalog_set_execution(catalog *c, const char *id, uint64_t bytes, const json_t *record,
                           error *err) {
    char *text = dump(record);
    bool ok = sql_run(c, "UPDATE executions SET byte_count = $1, record = $2 WHERE id = $3",
                      WITH(NUMBER(bytes), TEXT(text), TEXT(id)), err);
    free(text);
    return ok;
}

bool catalog_remove_execution(catalog *c, const char *id, error *err) {
    return sql_run(c, "DELETE FROM executions WHERE id = $1", WITH(TEXT(id)), err);
}

json_t *catalog_get_execution(catalog *c, const char *id, error *err) {
    return read_one(sql_query(c, "SELECT record FROM executions WHERE id = $1", WITH(TEXT(id))),
                    "QueryExecution", id, err);
}

json_t *catalog_execution_with_token(catalog *c, const char *token, error *err) {
    return read_one(
        sql_query(c, "SELECT record FROM executions WHERE token = $1", WITH(TEXT(token))),
        "ClientRequestToken", token, err);
}

#define SELECT_ENTRIES "SELECT serial, id, submitted, byte_count FROM executions"

static bool read_entries(sql_rows rows, execution_entry **out, size_t *count, error *err) {
    *out = NULL;
    *count = 0;
    while (sql_next(&rows)) {
        execution_entry *entry = PUSH(*out, *count);
        entry->serial = sql_number(&rows, 0);
        snprintf(entry->id, sizeof entry->id, "%s", sql_text(&rows, 1));
        entry->submitted = sql_number(&rows, 2);
        entry->bytes = (uint64_t)sql_number(&rows, 3);
    }
    return sql_end(&rows, err);
}

bool catalog_newest_executions(catalog *c, const char *group, int64_t before, size_t most,
                               execution_entry **out, size_t *count, error *err) {
    return read_entries(
        sql_query(c,
                  SELECT_ENTRIES
                  " WHERE work_group = $1 AND serial < $2 ORDER BY serial DESC LIMIT $3",
                  WITH(TEXT(group), NUMBER(before), NUMBER(most))),
        out, count, err);
}

bool catalog_oldest_executions(catalog *c, int64_t after, size_t most, execution_entry **out,
                               size_t *count, error *err) {
    return read_entries(sql_query(c, SELECT_ENTRIES " WHERE serial > $1 ORDER BY serial LIMIT $2",
                                  WITH(NUMBER(after), NUMBER(most))),
                        out, count, err);
}

bool catalog_execution_bytes(catalog *c, int64_t *total, error *err) {
    return sql_get_number(c, "SELECT sum(byte_count) FROM executions", NO_ARGUMENTS, total, err);
}

static json_t *read_texts(sql_rows rows, error *err) {
    json_t *all = allocated(json_array());
    while (sql_next(&rows))
        json_array_append_new(all, json_string(sql_text(&rows, 0)));
    if (sql_end(&rows, err))
        return all;
    json_decref(all);
    return NULL;
}

json_t *catalog_tables_with_partition_around(catalog *c, const char *address, error *err) {
    const char *sql = "SELECT database_name || '.' || name FROM tables WHERE name IS NOT NULL"
                      " AND id IN (SELECT table_id FROM partitions p WHERE"
                      " substr($1, 1, length(p.location) + 1) = p.location || '/') ORDER BY id";
    return read_texts(sql_query(c, sql, WITH(TEXT(address))), err);
}

json_t *catalog_tables_with_templates(catalog *c, error *err) {
    const char *sql = "SELECT database_name || '.' || name FROM tables WHERE name IS NOT NULL"
                      " AND lower(glue) LIKE '%storage.location.template%' ORDER BY id";
    return read_texts(sql_query(c, sql, NO_ARGUMENTS), err);
}
