#include "catalog/remarks.h"

#include "catalog/sql.h"

#define AT_PLACE " WHERE table_id = $1 AND partition_path = $2 AND kind = $3"
#define PLACE(at) NUMBER((at).table_id), TEXT((at).partition), TEXT((at).kind)

bool catalog_visit_remarks(catalog *c, remark_place at, const char *name,
                           void (*visit)(void *context, const char *body), void *context,
                           error *err) {
    sql_rows rows =
        name ? sql_query(c, "SELECT body FROM remarks" AT_PLACE " AND name = $4",
                         WITH(PLACE(at), TEXT(name)))
             : sql_query(c, "SELECT body FROM remarks" AT_PLACE " ORDER BY name", WITH(PLACE(at)));
    while (sql_next(&rows))
        visit(context, sql_text(&rows, 0));
    return sql_end(&rows, err);
}

bool catalog_put_remark(catalog *c, remark_place at, const char *name, const char *body,
                        error *err) {
    return sql_run(c,
                   "INSERT INTO remarks VALUES ($1, $2, $3, $4, $5)"
                   " ON CONFLICT (table_id, partition_path, kind, name) DO UPDATE SET body = $5",
                   WITH(PLACE(at), TEXT(name), TEXT(body)), err);
}

bool catalog_remove_remark(catalog *c, remark_place at, const char *name, error *err) {
    bool was_there;
    return sql_has_row(c, "DELETE FROM remarks" AT_PLACE " AND name = $4 RETURNING 1",
                       WITH(PLACE(at), TEXT(name)), &was_there, err) &&
           (was_there ||
            fail(err, ERR_NOT_FOUND, "there is no %s entry for %.200s", at.kind, name));
}
