#include "catalog/publications.h"

#include <stdio.h>

#include "base/memory.h"
#include "catalog/sql.h"

/* The columns must not run ahead of the files, so all waits while a new schema is on its way. */
#define IS_BEHIND                                                                                  \
    "tables.version > 0 AND (published_schema <> schema_version OR problem IS NOT NULL"            \
    "  OR EXISTS (SELECT 1 FROM unpublished WHERE table_id = tables.id))"                          \
    " AND (delivered_schema = schema_version"                                                      \
    "  OR NOT EXISTS (SELECT 1 FROM outbox WHERE table_id = tables.id AND delivered IS NULL))"

#define NOTE_AGAIN " ON CONFLICT (table_id, path) DO UPDATE SET version = excluded.version"

bool catalog_get_publication(catalog *c, const table_name *name, publication *out, error *err) {
    *out = (publication){0};
    sql_rows rows = sql_query(c,
                              "SELECT region, target, " IS_BEHIND ", failures, retry_at, problem"
                              " FROM publications JOIN tables ON id = table_id"
                              " WHERE database_name = $1 AND name = $2",
                              WITH(TEXT(name->database), TEXT(name->table)));
    if (sql_next(&rows)) {
        *out = (publication){.exists = true,
                             .is_behind = sql_number(&rows, 2),
                             .failures = (unsigned)sql_number(&rows, 3),
                             .retry_at = sql_number(&rows, 4)};
        snprintf(out->region, sizeof out->region, "%s", sql_text(&rows, 0));
        snprintf(out->target, sizeof out->target, "%s", sql_text(&rows, 1));
        if (sql_text(&rows, 5))
            fail(&out->problem, ERR_IO, "%s", sql_text(&rows, 5));
    }
    return sql_end(&rows, err);
}

/* Those tried longest ago come first, so that one which keeps failing holds up no other. */
bool catalog_list_published(catalog *c, table_name **names, size_t *count, error *err) {
    *names = NULL;
    *count = 0;
    /* CROSS keeps the planner from going through all the tables. */
    sql_rows rows = sql_query(c,
                              "SELECT database_name, name FROM publications"
                              " CROSS JOIN tables WHERE id = table_id ORDER BY retry_at, id",
                              NO_ARGUMENTS);
    bool ok = true;
    while (ok && sql_next(&rows))
        ok = table_name_join(sql_text(&rows, 0), sql_text(&rows, 1), PUSH(*names, *count), err);
    return sql_end(&rows, err) && ok;
}

bool catalog_unpublished(catalog *c, int64_t table_id, size_t limit, unpublished_list *out,
                         error *err) {
    sql_rows rows =
        sql_query(c,
                  "SELECT path, folder, version, EXISTS (SELECT 1 FROM files WHERE table_id = $1"
                  "  AND partition_path = unpublished.path AND NOT EXISTS"
                  "  (SELECT 1 FROM outbox WHERE outbox.run = files.run AND delivered IS NULL))"
                  " FROM unpublished LEFT JOIN partitions USING (table_id, path)"
                  " WHERE unpublished.table_id = $1 ORDER BY path LIMIT $2",
                  WITH(NUMBER(table_id), NUMBER(limit)));
    while (sql_next(&rows)) {
        const char *folder = sql_text(&rows, 1);
        *PUSH(out->items, out->count) = (unpublished_partition){
            .path = arena_text(&out->text, span_of(sql_text(&rows, 0))),
            .folder = folder ? arena_text(&out->text, span_of(folder)) : NULL,
            .version = sql_number(&rows, 2),
            .has_files = sql_number(&rows, 3)};
    }
    return sql_end(&rows, err);
}

void unpublished_list_free(unpublished_list *list) {
    free(list->items);
    arena_free(&list->text);
    *list = (unpublished_list){0};
}

bool catalog_get_exported_projection(catalog *c, int64_t table_id, char **parameters, error *err) {
    sql_rows rows = sql_query(c, "SELECT parameters FROM exported_projections WHERE table_id = $1",
                              WITH(NUMBER(table_id)));
    *parameters = sql_next(&rows) ? text_copy(sql_text(&rows, 0)) : NULL;
    return sql_end(&rows, err);
}

bool catalog_set_exported_projection(catalog *c, int64_t table_id, const char *parameters,
                                     error *err) {
    if (!parameters)
        return sql_run(c, "DELETE FROM exported_projections WHERE table_id = $1",
                       WITH(NUMBER(table_id)), err);
    return sql_run(c,
                   "INSERT INTO exported_projections VALUES ($1, $2)"
                   " ON CONFLICT (table_id) DO UPDATE SET parameters = $2",
                   WITH(NUMBER(table_id), TEXT(parameters)), err);
}

bool catalog_start_publishing(catalog *c, int64_t table_id, const char *region, error *err) {
    return sql_run(c,
                   "INSERT INTO publications VALUES ($1, $2, '', 0, 0, 0, 0, NULL)"
                   " ON CONFLICT (table_id) DO UPDATE"
                   " SET region = $2, published_schema = 0, retry_at = 0",
                   WITH(NUMBER(table_id), TEXT(region)), err);
}

bool catalog_stop_publishing(catalog *c, int64_t table_id, error *err) {
    return sql_run(c, "DELETE FROM publications WHERE table_id = $1", WITH(NUMBER(table_id)), err);
}

bool catalog_doubt_publications(catalog *c, error *err) {
    return sql_run(c, "UPDATE publications SET published_schema = 0, retry_at = 0", NO_ARGUMENTS,
                   err);
}

bool catalog_note_publishing(catalog *c, const table_def *t, const char *problem, int64_t retry_at,
                             error *err) {
    if (problem)
        return sql_run(c,
                       "UPDATE publications SET problem = $1, retry_at = $2,"
                       " failures = failures + 1 WHERE table_id = $3",
                       WITH(TEXT(problem), NUMBER(retry_at), NUMBER(t->id)), err);
    return sql_run(c,
                   "UPDATE publications SET problem = NULL, retry_at = 0, failures = 0,"
                   " published_schema = $1 WHERE table_id = $2",
                   WITH(NUMBER(t->schema_version), NUMBER(t->id)), err);
}

bool catalog_note_delivery(catalog *c, int64_t table_id, int64_t committed, error *err) {
    sql_arguments commit = WITH(NUMBER(table_id), NUMBER(committed));
    bool is_published;
    if (!sql_has_row(c, "SELECT 1 FROM publications WHERE table_id = $1", WITH(NUMBER(table_id)),
                     &is_published, err))
        return false;
    return !is_published ||
           (sql_run(c,
                    "INSERT INTO unpublished SELECT $1, partition_path,"
                    " (SELECT version FROM tables WHERE id = $1) FROM"
                    " (SELECT partition_path FROM files WHERE table_id = $1 AND added = $2 UNION"
                    "  SELECT partition_path FROM files WHERE table_id = $1 AND retired = $2)"
                    " AS touched WHERE TRUE" NOTE_AGAIN,
                    commit, err) &&
            sql_run(c,
                    "UPDATE publications SET delivered_schema = coalesce((SELECT schema_version"
                    " FROM files WHERE table_id = $1 AND added = $2 LIMIT 1), delivered_schema)"
                    " WHERE table_id = $1",
                    commit, err));
}

bool catalog_retarget(catalog *c, int64_t table_id, const char *target, error *err) {
    return sql_run(c, "UPDATE publications SET target = $1 WHERE table_id = $2",
                   WITH(TEXT(target), NUMBER(table_id)), err) &&
           sql_run(c,
                   "INSERT INTO unpublished SELECT table_id, path, version FROM partitions"
                   " JOIN tables ON id = table_id WHERE table_id = $1" NOTE_AGAIN,
                   WITH(NUMBER(table_id)), err);
}

bool catalog_forget_unpublished(catalog *c, int64_t table_id, const unpublished_list *list,
                                error *err) {
    bool ok = true;
    for (const unpublished_partition *p = list->items; ok && p < list->items + list->count; p++)
        ok =
            sql_run(c, "DELETE FROM unpublished WHERE table_id = $1 AND path = $2 AND version = $3",
                    WITH(NUMBER(table_id), TEXT(p->path), NUMBER(p->version)), err);
    return ok;
}
