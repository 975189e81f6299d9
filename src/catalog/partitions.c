#include "catalog/partitions.h"

#include "base/clock.h"
#include "base/memory.h"
#include "catalog/sql.h"
#include "catalog/tables.h"

char *partition_location(const partition_row *p, const char *table_location) {
    if (p->location)
        return text_copy(p->location);
    char *location = text_format("%s/%s", table_location, p->folder ? p->folder : p->path);
    location[strlen(location) - 1] = 0;
    return location;
}

bool catalog_visit_partitions(catalog *c, int64_t table_id, const char *from,
                              partition_visitor *visit, void *context, error *err) {
    sql_rows rows = sql_query(c,
                              "SELECT path, location, glue, folder, created FROM partitions"
                              " WHERE table_id = $1 AND path >= $2 ORDER BY path",
                              WITH(NUMBER(table_id), TEXT(from)));
    for (bool goes_on = true; goes_on && sql_next(&rows);)
        goes_on = visit(context,
                        &(partition_row){sql_text(&rows, 0), sql_text(&rows, 1), sql_text(&rows, 2),
                                         sql_text(&rows, 3), sql_number(&rows, 4)});
    return sql_end(&rows, err);
}

bool catalog_has_partition(catalog *c, int64_t table_id, const char *path, bool *out, error *err) {
    return sql_has_row(c, "SELECT 1 FROM partitions WHERE table_id = $1 AND path = $2",
                       WITH(NUMBER(table_id), TEXT(path)), out, err);
}

bool catalog_has_partitions(catalog *c, int64_t table_id, bool *out, error *err) {
    return sql_has_row(c, "SELECT 1 FROM partitions WHERE table_id = $1 AND path <> ''",
                       WITH(NUMBER(table_id)), out, err);
}

bool catalog_register_partition(catalog *c, int64_t table_id, const partition_row *p, error *err) {
    return sql_run(c,
                   "INSERT INTO partitions VALUES ($1, $2, $3, $4, NULL, $5)"
                   " ON CONFLICT (table_id, path) DO UPDATE SET location = $3, glue = $4",
                   WITH(NUMBER(table_id), TEXT(p->path), TEXT(p->location), TEXT(p->glue),
                        NUMBER(clock_now())),
                   err);
}

static char *shared_folder(const char *a, const char *b) {
    size_t len = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/')
            len = i + 1;
    return text_from_span((span){(const uint8_t *)a, len});
}

bool catalog_fill_partition(catalog *c, int64_t table_id, const char *path, const char *key,
                            error *err) {
    sql_rows rows = sql_query(
        c, "SELECT coalesce(folder, path) FROM partitions WHERE table_id = $1 AND path = $2",
        WITH(NUMBER(table_id), TEXT(path)));
    const char *earlier = sql_next(&rows) ? sql_text(&rows, 0) : NULL;
    bool is_in_path = span_starts_with(span_of(key), span_of(path));
    char *folder = shared_folder(key, earlier ? earlier : is_in_path ? path : key);
    bool is_known = earlier && strcmp(folder, earlier) == 0;
    bool ok = sql_end(&rows, err) &&
              (is_known ||
               sql_run(c,
                       "INSERT INTO partitions VALUES ($1, $2, NULL, NULL, nullif($3, $2), $4)"
                       " ON CONFLICT (table_id, path) DO UPDATE SET folder = nullif($3, $2)",
                       WITH(NUMBER(table_id), TEXT(path), TEXT(folder), NUMBER(clock_now())), err));
    free(folder);
    return ok;
}

bool catalog_remove_partition(catalog *c, int64_t table_id, const char *path, error *err) {
    sql_arguments partition = WITH(NUMBER(table_id), TEXT(path));
    bool is_busy;
    int64_t version;
    return sql_has_row(c,
                       "SELECT 1 FROM files JOIN outbox USING (run) WHERE files.table_id = $1"
                       " AND partition_path = $2 AND delivered IS NULL",
                       partition, &is_busy, err) &&
           (!is_busy || fail(err, ERR_USAGE,
                             "the partition %s has files that are still to be delivered", path)) &&
           catalog_next_version(c, table_id, &version, err) &&
           sql_run(c,
                   "UPDATE files SET retired = $1"
                   " WHERE table_id = $2 AND partition_path = $3 AND retired IS NULL",
                   WITH(NUMBER(version), NUMBER(table_id), TEXT(path)), err) &&
           sql_run(c, "DELETE FROM remarks WHERE table_id = $1 AND partition_path = $2", partition,
                   err) &&
           sql_run(c, "DELETE FROM partitions WHERE table_id = $1 AND path = $2", partition, err);
}
