#include "catalog/dropped.h"

#include "catalog/sql.h"

/* A commit that replaces files has a run; the drop of a partition has none. */
#define WAS_DROPPED                                                                                \
    " AND retired > 0 AND NOT EXISTS (SELECT 1 FROM outbox WHERE outbox.table_id = files.table_id" \
    " AND committed = retired)"
#define IF_DROPPED " WHERE table_id = (SELECT id FROM tables WHERE id = $1 AND name IS NULL)"

bool catalog_has_dropped_at(catalog *c, const char *location, bool *out, error *err) {
    return sql_has_row(c, "SELECT 1 FROM tables WHERE name IS NULL AND location = $1",
                       WITH(TEXT(location)), out, err);
}

bool catalog_tables_with_leftovers(catalog *c, int64_t **ids, size_t *count, error *err) {
    return sql_get_numbers(
        c,
        "SELECT id FROM tables WHERE name IS NULL"
        " AND EXISTS (SELECT 1 FROM schemas WHERE table_id = tables.id)"
        " UNION SELECT table_id FROM files WHERE retired IS NOT NULL" WAS_DROPPED,
        ids, count, err);
}

static bool run_each(catalog *c, const char *const *statements, size_t count, int64_t table_id,
                     error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = sql_run(c, statements[i], WITH(NUMBER(table_id)), err);
    return ok;
}

bool catalog_drop_table(catalog *c, const table_def *t, error *err) {
    static const char *const statements[] = {
        "DELETE FROM rejects WHERE table_id = $1",
        "DELETE FROM conditions WHERE table_id = $1",
        "DELETE FROM expiries WHERE table_id = $1",
        "DELETE FROM expired_periods WHERE table_id = $1",
        "DELETE FROM remarks WHERE table_id = $1",
        "DELETE FROM publications WHERE table_id = $1",
        "DELETE FROM exported_projections WHERE table_id = $1",
        "UPDATE tables SET database_name = NULL, name = NULL, glue = NULL WHERE id = $1",
    };
    bool is_busy;
    return sql_has_row(c, "SELECT 1 FROM outbox WHERE table_id = $1 AND delivered IS NULL",
                       WITH(NUMBER(t->id)), &is_busy, err) &&
           (!is_busy ||
            fail(err, ERR_USAGE, "the table %s has files that are still to be delivered",
                 t->name.text)) &&
           run_each(c, statements, COUNT(statements), t->id, err);
}

bool catalog_forget_leftovers(catalog *c, int64_t table_id, error *err) {
    static const char *const statements[] = {
        ("DELETE FROM files WHERE table_id = $1" WAS_DROPPED),
        ("DELETE FROM files" IF_DROPPED),
        ("DELETE FROM partitions" IF_DROPPED),
        ("DELETE FROM outbox" IF_DROPPED),
        ("DELETE FROM positions" IF_DROPPED),
        ("DELETE FROM listed_options" IF_DROPPED),
        ("DELETE FROM schemas" IF_DROPPED),
    };
    return run_each(c, statements, COUNT(statements), table_id, err);
}
