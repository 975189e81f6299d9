#include "catalog/glance.h"

#include "catalog/sqlite_api.h"
#include "catalog/tables.h"

static const char *const queries[] = {
    [GLANCE_TABLES] = "SELECT CASE database_name WHEN '" DEFAULT_DATABASE "' THEN name"
                      " ELSE database_name || '.' || name END FROM tables",
    [GLANCE_DATABASES] = "SELECT name FROM databases",
    [GLANCE_STREAMS] = "SELECT name FROM streams",
};

void catalog_glance(const char *path, glance_kind kind,
                    void (*take)(void *context, const char *name), void *context) {
    if (!sqlite_load(&(error){0}))
        return;
    sqlite3 *db;
    sqlite3_stmt *rows = NULL;
    /* A connection that may only read would leave its -wal and -shm files behind. */
    if (sqlite.open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
        sqlite.prepare_v2(db, queries[kind], -1, &rows, NULL) == SQLITE_OK)
        while (sqlite.step(rows) == SQLITE_ROW)
            if (sqlite.column_type(rows, 0) == SQLITE_TEXT) /* one that was removed has no name */
                take(context, (const char *)sqlite.column_text(rows, 0));
    sqlite.finalize(rows);
    sqlite.close(db);
}
