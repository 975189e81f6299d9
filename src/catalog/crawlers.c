#include "catalog/crawlers.h"

#include "base/memory.h"
#include "catalog/sql.h"

bool catalog_get_crawler(catalog *c, const char *name, json_t **out, error *err) {
    sql_rows rows = sql_query(c, "SELECT glue FROM crawlers WHERE name = $1", WITH(TEXT(name)));
    *out = sql_next(&rows) ? json_loads(sql_text(&rows, 0), 0, NULL) : NULL;
    return sql_end(&rows, err) &&
           (*out || fail(err, ERR_NOT_FOUND, "there is no crawler %s", name));
}

bool catalog_visit_crawlers(catalog *c, const char *from,
                            bool (*visit)(void *context, const char *name), void *context,
                            error *err) {
    sql_rows rows =
        sql_query(c, "SELECT name FROM crawlers WHERE name >= $1 ORDER BY name", WITH(TEXT(from)));
    for (bool goes_on = true; goes_on && sql_next(&rows);)
        goes_on = visit(context, sql_text(&rows, 0));
    return sql_end(&rows, err);
}

bool catalog_set_crawler(catalog *c, const char *name, const json_t *crawler, error *err) {
    char *text = crawler ? allocated(json_dumps(crawler, JSON_COMPACT)) : NULL;
    bool ok = sql_run(c, "DELETE FROM crawlers WHERE name = $1", WITH(TEXT(name)), err) &&
              (!text || sql_run(c, "INSERT INTO crawlers (name, glue) VALUES ($1, $2)",
                                WITH(TEXT(name), TEXT(text)), err));
    free(text);
    return ok;
}
