#include "catalog/migrate.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/memory.h"
#include "catalog/sql.h"
#include "catalog/sqlite_api.h"

enum { BUSY_WAIT_MILLIS = 120000 };

/* On a connection of its own, since it cannot be a part of a transaction. */
static bool run_alone(const char *path, const char *sql, error *err) {
    sqlite3 *db;
    bool ok = (sqlite.open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
               sqlite.busy_timeout(db, BUSY_WAIT_MILLIS) == SQLITE_OK &&
               sqlite.exec(db, sql, NULL, NULL, NULL) == SQLITE_OK) ||
              fail(err, ERR_IO, "cannot copy the catalog: %s: %s", path, sqlite.errmsg(db));
    sqlite.close(db);
    return ok;
}

bool catalog_copy(const char *from, const char *to, error *err) {
    if (!sqlite_load(err))
        return false;
    char *sql = allocated(sqlite.mprintf("VACUUM INTO %Q", to));
    bool ok = run_alone(from, sql, err) && run_alone(to, "PRAGMA journal_mode = WAL", err) &&
              path_sync(to, err);
    sqlite.free(sql);
    return ok;
}

static char *copy_path(const char *path, int64_t version) {
    return text_format("%s.format-%" PRId64, path, version);
}

static bool keep_copy(const char *path, int64_t version, error *err) {
    char *copy = copy_path(path, version);
    char *draft = text_format("%s.tmp", copy), *inner = text_format("%s/copy", draft);
    char *folder = path_parent(path);
    bool ok = path_remove(draft, err) && folder_make(draft, err) &&
              catalog_copy(path, inner, err) && path_rename(inner, copy, 0, err) &&
              path_remove(draft, err) && path_sync(folder, err);
    free(folder);
    free(inner);
    free(draft);
    free(copy);
    return ok;
}

bool catalog_migrate(catalog *c, catalog_migration *const *steps, size_t count, error *err) {
    int64_t version = 0, newest = (int64_t)count + 1;
    /* Another process may have done it while this one waited. */
    bool ok = catalog_begin_write(c, err) &&
              sql_get_number(c, "SELECT version FROM format", NO_ARGUMENTS, &version, err) &&
              (version > 0 || fail(err, ERR_CORRUPT, "it has no format"));
    if (ok && version < newest) {
        ok = keep_copy(sql_path(c), version, err);
        for (int64_t from = version; ok && from < newest; from++)
            ok = steps[from - 1](c, err);
        ok = ok && sql_run(c, "UPDATE format SET version = $1", WITH(NUMBER(newest)), err);
    }
    return catalog_end(c, ok, err) ||
           wrap(err, "cannot bring the catalog up to format %" PRId64, newest);
}

bool catalog_remove_older_copies(catalog *c, error *err) {
    int64_t version;
    bool ok = sql_get_number(c, "SELECT version FROM format", NO_ARGUMENTS, &version, err);
    while (ok && --version > 0) {
        char *copy = copy_path(sql_path(c), version);
        ok = path_remove(copy, err);
        free(copy);
    }
    return ok;
}
