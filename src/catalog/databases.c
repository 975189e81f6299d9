#include "catalog/databases.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "catalog/sql.h"

static bool read_database(catalog *c, const char *sql, const char *name, database_def *out,
                          error *err) {
    database_def found = {0};
    sql_rows rows = sql_query(c, sql, WITH(TEXT(name)));
    bool ok = sql_next(&rows) || fail(err, ERR_NOT_FOUND, "there is no database %s", name);
    if (ok) {
        snprintf(found.name, sizeof found.name, "%s", sql_text(&rows, 0));
        found.created = sql_number(&rows, 1);
        found.glue = text_copy(sql_text(&rows, 2));
    }
    ok = sql_end(&rows, err) && ok;
    *out = found;
    return ok;
}

bool catalog_get_database(catalog *c, const char *name, database_def *out, error *err) {
    return read_database(c, "SELECT name, created, glue FROM databases WHERE name = $1", name, out,
                         err);
}

bool catalog_next_database(catalog *c, const char *name, database_def *out, error *err) {
    return read_database(
        c, "SELECT name, created, glue FROM databases WHERE name > $1 ORDER BY name LIMIT 1", name,
        out, err);
}

bool catalog_check_database(catalog *c, const char *name, error *err) {
    database_def found = {0};
    bool ok = strcmp(name, DEFAULT_DATABASE) == 0 || catalog_get_database(c, name, &found, err);
    free(found.glue);
    return ok;
}

bool catalog_add_database(catalog *c, const char *name, const char *glue, error *err) {
    int64_t is_new;
    return sql_get_number(
               c,
               "INSERT INTO databases VALUES ($1, $2, $3, NULL) ON CONFLICT DO NOTHING RETURNING 1",
               WITH(TEXT(name), NUMBER(clock_now()), TEXT(glue)), &is_new, err) &&
           (is_new || fail(err, ERR_EXISTS, "the database %s already exists", name));
}

bool catalog_database_tags(catalog *c, const char *name, char **tags, error *err) {
    database_def found;
    bool ok = read_database(c, "SELECT name, created, tags FROM databases WHERE name = $1", name,
                            &found, err);
    *tags = found.glue;
    return ok;
}

bool catalog_redefine_database(catalog *c, const char *name, const char *glue, error *err) {
    return sql_run(c, "UPDATE databases SET glue = $1 WHERE name = $2",
                   WITH(TEXT(glue), TEXT(name)), err);
}

bool catalog_tag_database(catalog *c, const char *name, const char *tags, error *err) {
    return sql_run(c, "UPDATE databases SET tags = $1 WHERE name = $2",
                   WITH(TEXT(tags), TEXT(name)), err);
}

bool catalog_remove_database(catalog *c, const char *name, error *err) {
    bool was_there;
    return sql_has_row(c, "DELETE FROM databases WHERE name = $1 RETURNING 1", WITH(TEXT(name)),
                       &was_there, err) &&
           (was_there || fail(err, ERR_NOT_FOUND, "there is no database %s", name));
}
