#include "catalog/runs.h"

#include <stdio.h>

#include "base/memory.h"
#include "catalog/sql.h"

bool catalog_runs(catalog *c, int64_t table_id, int64_t after, outbox_run **runs, size_t *count,
                  error *err) {
    *runs = NULL;
    *count = 0;
    sql_rows rows = sql_query(c,
                              "SELECT outbox.run, committed, delivered, coalesce(staged_name, '')"
                              " FROM outbox LEFT JOIN rejects"
                              " ON rejects.run = outbox.run AND rejects.table_id = outbox.table_id"
                              " WHERE outbox.table_id = $1 AND committed > $2"
                              " ORDER BY committed LIMIT $3",
                              WITH(NUMBER(table_id), NUMBER(after), NUMBER(RUNS_AT_ONCE)));
    while (sql_next(&rows)) {
        outbox_run *r = PUSH(*runs, *count);
        snprintf(r->run.text, sizeof r->run.text, "%s", sql_text(&rows, 0));
        r->committed = sql_number(&rows, 1);
        r->delivered = sql_number(&rows, 2);
        snprintf(r->rejects_name, sizeof r->rejects_name, "%s", sql_text(&rows, 3));
    }
    return sql_end(&rows, err);
}

bool catalog_has_run(catalog *c, const char *run, bool *out, error *err) {
    int64_t found = 0;
    /* A run that is not there has its files removed, so that answer must be final. */
    bool ok =
        sql_settle(c, err) &&
        sql_get_number(
            c, "SELECT 1 FROM outbox WHERE run = $1 UNION ALL SELECT 1 FROM objects WHERE run = $1",
            WITH(TEXT(run)), &found, err);
    *out = found;
    return ok;
}

bool catalog_add_run(catalog *c, int64_t table_id, int64_t version, const char *run, error *err) {
    return sql_run(c, "INSERT INTO outbox VALUES ($1, $2, $3, NULL)",
                   WITH(TEXT(run), NUMBER(table_id), NUMBER(version)), err);
}

bool catalog_set_delivered(catalog *c, const char *run, int64_t version, error *err) {
    return sql_run(c, "UPDATE outbox SET delivered = $1 WHERE run = $2",
                   WITH(NUMBER(version), TEXT(run)), err);
}

bool catalog_forget_run(catalog *c, const char *run, error *err) {
    return sql_run(c, "DELETE FROM outbox WHERE run = $1", WITH(TEXT(run)), err);
}
