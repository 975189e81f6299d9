/* catalog.c: all that is particular to SQLite. */
#include "catalog/catalog.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/names.h"
#include "catalog/erasure.h"
#include "catalog/migrate.h"
#include "catalog/sql.h"
#include "catalog/sqlite_api.h"

#define DASHBOARDS_LAYOUT                                                                          \
    "CREATE TABLE dashboards ("                                                                    \
    "  id TEXT PRIMARY KEY, name TEXT NOT NULL, revision BIGINT NOT NULL,"                         \
    "  updated BIGINT NOT NULL, definition TEXT NOT NULL);"

#define TABLES_BY_NAME "CREATE INDEX tables_by_name ON tables (name);"
#define TABLES_BY_LOCATION "CREATE INDEX tables_by_location ON tables (location);"

static bool add_dashboards(catalog *c, error *err) {
    return sql_run(c, DASHBOARDS_LAYOUT, NO_ARGUMENTS, err);
}

static bool index_tables(catalog *c, error *err) {
    return sql_run(c, TABLES_BY_NAME, NO_ARGUMENTS, err) &&
           sql_run(c, TABLES_BY_LOCATION, NO_ARGUMENTS, err);
}

/* A change to the layout adds its step at the end. */
static catalog_migration *const migrations[] = {add_dashboards, index_tables};

enum { FORMAT_VERSION = COUNT(migrations) + 1, BUSY_WAIT_MILLIS = 120000, BUSY_PAUSE_MILLIS = 5 };

/* `added`, `retired`, `committed` and `delivered` are versions of the table. */
static const char layout[] =
    "CREATE TABLE format (version BIGINT NOT NULL);"
    "CREATE TABLE databases ("
    "  name TEXT PRIMARY KEY, created BIGINT NOT NULL, glue TEXT, tags TEXT);"
    "CREATE TABLE tables ("
    "  id BIGINT PRIMARY KEY, database_name TEXT REFERENCES databases, name TEXT,"
    "  location TEXT NOT NULL, partition_time TEXT, timezone TEXT NOT NULL,"
    "  compression TEXT NOT NULL, evolves BIGINT NOT NULL, schema_version BIGINT NOT NULL,"
    "  version BIGINT NOT NULL, is_declared BIGINT NOT NULL, prefix TEXT,"
    "  created BIGINT NOT NULL, glue TEXT, declares_extra BIGINT NOT NULL,"
    "  is_foreign BIGINT NOT NULL, format TEXT NOT NULL, delimiter BIGINT NOT NULL,"
    "  omits_header BIGINT NOT NULL, raw TEXT, drops_empty BIGINT NOT NULL,"
    "  flattens BIGINT NOT NULL, requires_filter BIGINT NOT NULL,"
    "  UNIQUE (database_name, name));" TABLES_BY_NAME TABLES_BY_LOCATION
    "CREATE TABLE listed_options ("
    "  table_id BIGINT NOT NULL REFERENCES tables, name TEXT NOT NULL, ordinal BIGINT NOT NULL,"
    "  option TEXT NOT NULL, PRIMARY KEY (table_id, name, ordinal));"
    "CREATE TABLE schemas ("
    "  table_id BIGINT NOT NULL REFERENCES tables, version BIGINT NOT NULL, role TEXT NOT NULL,"
    "  columns TEXT NOT NULL, field_ids TEXT NOT NULL, PRIMARY KEY (table_id, version, role));"
    "CREATE TABLE partitions ("
    "  table_id BIGINT NOT NULL REFERENCES tables, path TEXT NOT NULL, location TEXT, glue TEXT,"
    "  folder TEXT, created BIGINT NOT NULL, PRIMARY KEY (table_id, path));"
    "CREATE TABLE remarks ("
    "  table_id BIGINT NOT NULL REFERENCES tables, partition_path TEXT NOT NULL,"
    "  kind TEXT NOT NULL, name TEXT NOT NULL, body TEXT NOT NULL,"
    "  PRIMARY KEY (table_id, partition_path, kind, name));"
    /* A forgotten condition keeps its row, without its text, so that its id is not used again. */
    "CREATE TABLE conditions ("
    "  table_id BIGINT NOT NULL REFERENCES tables, id BIGINT NOT NULL, expression TEXT,"
    "  created BIGINT NOT NULL, PRIMARY KEY (table_id, id));"
    "CREATE TABLE files ("
    "  id BIGINT PRIMARY KEY, table_id BIGINT NOT NULL REFERENCES tables,"
    "  partition_path TEXT NOT NULL, file_key TEXT NOT NULL, run TEXT NOT NULL,"
    "  staged_name TEXT NOT NULL, row_count BIGINT NOT NULL, byte_count BIGINT NOT NULL,"
    "  schema_version BIGINT NOT NULL, added BIGINT NOT NULL, retired BIGINT,"
    "  place BIGINT NOT NULL, filled BIGINT NOT NULL, mark BIGINT NOT NULL, sorted_by TEXT NOT "
    "NULL);"
    "CREATE INDEX files_by_partition ON files (table_id, partition_path, place);"
    "CREATE INDEX files_by_key ON files (table_id, file_key);"
    "CREATE INDEX files_added ON files (table_id, added);"
    "CREATE INDEX files_retired ON files (table_id, retired) WHERE retired IS NOT NULL;"
    "CREATE TABLE outbox ("
    "  run TEXT PRIMARY KEY, table_id BIGINT NOT NULL REFERENCES tables,"
    "  committed BIGINT NOT NULL, delivered BIGINT);"
    /* A removed stream keeps its row, without a name, so that its id is not used again. */
    "CREATE TABLE streams ("
    "  id BIGINT PRIMARY KEY, name TEXT UNIQUE, is_declared BIGINT NOT NULL, table_name TEXT,"
    "  firehose TEXT, buffer_bytes BIGINT NOT NULL, buffer_seconds BIGINT NOT NULL,"
    "  version BIGINT NOT NULL, created BIGINT NOT NULL, sealed_bytes BIGINT NOT NULL,"
    "  records BIGINT NOT NULL, replayed BIGINT NOT NULL, landed BIGINT NOT NULL,"
    "  rejected BIGINT NOT NULL, dropped BIGINT NOT NULL, dropped_keys BIGINT NOT NULL,"
    "  out_of_range BIGINT NOT NULL, problem TEXT, source TEXT, source_id BIGINT NOT NULL,"
    "  second_log BIGINT NOT NULL, taken BIGINT NOT NULL, origin BIGINT NOT NULL,"
    "  filter TEXT, filter_takes_lines BIGINT NOT NULL,"
    "  dedup_key TEXT, dedup_seconds BIGINT NOT NULL, duplicates BIGINT NOT NULL);"
    "CREATE TABLE key_runs ("
    "  id BIGINT PRIMARY KEY, stream_id BIGINT NOT NULL REFERENCES streams,"
    "  key_count BIGINT NOT NULL, page_count BIGINT NOT NULL, oldest BIGINT NOT NULL,"
    "  newest BIGINT NOT NULL);"
    "CREATE INDEX key_runs_by_stream ON key_runs (stream_id, id);"
    "CREATE TABLE key_pages ("
    "  run_id BIGINT NOT NULL REFERENCES key_runs ON DELETE CASCADE, page BIGINT NOT NULL,"
    "  body BYTEA NOT NULL, PRIMARY KEY (run_id, page));"
    "CREATE TABLE kinesis_streams ("
    "  id BIGINT PRIMARY KEY, name TEXT UNIQUE, is_declared BIGINT NOT NULL,"
    "  shards BIGINT NOT NULL, retention_hours BIGINT NOT NULL, settings TEXT,"
    "  version BIGINT NOT NULL, created BIGINT NOT NULL, is_deleted BIGINT NOT NULL,"
    "  start BIGINT NOT NULL, expired BIGINT NOT NULL, checkpoint BIGINT NOT NULL);"
    "CREATE INDEX streams_by_table ON streams (table_name);"
    "CREATE TABLE objects ("
    "  id BIGINT PRIMARY KEY, stream_id BIGINT NOT NULL REFERENCES streams, run TEXT NOT NULL,"
    "  staged_name TEXT NOT NULL, location TEXT NOT NULL, object_key TEXT NOT NULL);"
    "CREATE INDEX objects_by_run ON objects (run);"
    "CREATE INDEX objects_by_stream ON objects (stream_id, id);"
    "CREATE TABLE rejects ("
    "  id BIGINT PRIMARY KEY, run TEXT NOT NULL UNIQUE, staged_name TEXT NOT NULL,"
    "  table_id BIGINT REFERENCES tables, stream_id BIGINT REFERENCES streams,"
    "  record_count BIGINT NOT NULL, created BIGINT NOT NULL);"
    "CREATE TABLE expiries ("
    "  table_id BIGINT PRIMARY KEY REFERENCES tables, row_count BIGINT NOT NULL,"
    "  reject_count BIGINT NOT NULL, late_count BIGINT NOT NULL);"
    "CREATE TABLE expired_periods ("
    "  table_id BIGINT NOT NULL REFERENCES tables, path TEXT NOT NULL, ended BIGINT NOT NULL,"
    "  expired BIGINT NOT NULL, PRIMARY KEY (table_id, path));"
    "CREATE INDEX rejects_by_table ON rejects (table_id);"
    "CREATE INDEX rejects_by_stream ON rejects (stream_id);"
    "CREATE INDEX outbox_by_table ON outbox (table_id, committed);"
    "CREATE TABLE publications ("
    "  table_id BIGINT PRIMARY KEY REFERENCES tables, region TEXT NOT NULL, target TEXT NOT NULL,"
    "  published_schema BIGINT NOT NULL, delivered_schema BIGINT NOT NULL,"
    "  failures BIGINT NOT NULL, retry_at BIGINT NOT NULL, problem TEXT);"
    "CREATE TABLE unpublished ("
    "  table_id BIGINT NOT NULL REFERENCES publications ON DELETE CASCADE, path TEXT NOT NULL,"
    "  version BIGINT NOT NULL, PRIMARY KEY (table_id, path));"
    "CREATE TABLE exported_projections ("
    "  table_id BIGINT PRIMARY KEY REFERENCES tables, parameters TEXT NOT NULL);"
    "CREATE TABLE work_groups (name TEXT PRIMARY KEY, definition TEXT NOT NULL);"
    "CREATE TABLE prepared_statements ("
    "  work_group TEXT NOT NULL REFERENCES work_groups ON DELETE CASCADE, name TEXT NOT NULL,"
    "  definition TEXT NOT NULL, PRIMARY KEY (work_group, name));"
    "CREATE TABLE executions ("
    "  serial BIGINT PRIMARY KEY, id TEXT NOT NULL UNIQUE, work_group TEXT NOT NULL,"
    "  token TEXT UNIQUE, submitted BIGINT NOT NULL, byte_count BIGINT NOT NULL,"
    "  record TEXT NOT NULL);"
    "CREATE INDEX executions_by_group ON executions (work_group, serial);"
    "CREATE TABLE lake (id TEXT NOT NULL);"
    "CREATE TABLE backups ("
    "  location TEXT PRIMARY KEY, oldest BIGINT NOT NULL, newest BIGINT NOT NULL, needs TEXT);"
    "CREATE TABLE trails ("
    "  table_id BIGINT PRIMARY KEY REFERENCES tables, serial BIGINT NOT NULL, announced TEXT);"
    /* Where restores have ended a log: a stream's by its id, a Kinesis stream's by minus its id. */
    "CREATE TABLE log_cuts (name TEXT PRIMARY KEY, log BIGINT NOT NULL, cut BIGINT NOT NULL);"
    "CREATE TABLE trail_entries ("
    "  run TEXT PRIMARY KEY REFERENCES outbox ON DELETE CASCADE, body TEXT NOT NULL);"
    "CREATE TABLE receipts (name TEXT PRIMARY KEY);"
    "CREATE TABLE extracts ("
    "  id TEXT PRIMARY KEY, table_name TEXT NOT NULL, project TEXT NOT NULL,"
    "  location TEXT NOT NULL, folder TEXT NOT NULL);"
    "CREATE TABLE crawlers (name TEXT PRIMARY KEY, glue TEXT NOT NULL);"
    "CREATE TABLE jobs ("
    "  name TEXT PRIMARY KEY, is_declared BIGINT NOT NULL, planned BIGINT NOT NULL,"
    "  next_instant BIGINT NOT NULL, reached BIGINT NOT NULL);"
    "CREATE TABLE job_runs ("
    "  job TEXT NOT NULL, instant BIGINT NOT NULL, state BIGINT NOT NULL, due BIGINT NOT NULL,"
    "  updated BIGINT NOT NULL, is_late BIGINT NOT NULL, attempts BIGINT NOT NULL,"
    "  failures BIGINT NOT NULL, first_succeeded BIGINT NOT NULL, started BIGINT NOT NULL,"
    "  ended BIGINT NOT NULL, byte_count BIGINT NOT NULL, row_count BIGINT NOT NULL,"
    "  reject_count BIGINT NOT NULL, mark BIGINT NOT NULL, seen_mark BIGINT NOT NULL,"
    "  seen BIGINT NOT NULL, error TEXT NOT NULL, PRIMARY KEY (job, instant));"
    "CREATE INDEX job_runs_by_due ON job_runs (job, due, instant);"
    "CREATE TABLE positions ("
    "  table_id BIGINT NOT NULL REFERENCES tables, source TEXT NOT NULL, reached BIGINT NOT NULL,"
    "  detail TEXT NOT NULL, PRIMARY KEY (table_id, source));" DASHBOARDS_LAYOUT;

typedef struct {
    const char *sql;
    sqlite3_stmt *statement;
} prepared;

struct catalog {
    sqlite3 *db;
    char *path;
    prepared *statements;
    size_t statement_count;
    name_table kept_texts;
    bool is_in_doubt; /* see sql_settle */
};

static bool fail_sqlite(const catalog *c, int status, error *err) {
    bool is_damage = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
    return fail(err, is_damage ? ERR_CORRUPT : ERR_IO, "the catalog %s%s: %s", c->path,
                is_damage ? " is damaged" : "", sqlite.errmsg(c->db));
}

static bool execute(const catalog *c, const char *sql, error *err) {
    int status = sqlite.exec(c->db, sql, NULL, NULL, NULL);
    return status == SQLITE_OK || fail_sqlite(c, status, err);
}

static int prepare(catalog *c, const char *sql, sqlite3_stmt **out) {
    for (size_t i = 0; i < c->statement_count; i++)
        if (c->statements[i].sql == sql) {
            *out = c->statements[i].statement;
            return SQLITE_OK;
        }
    int status = sqlite.prepare_v3(c->db, sql, -1, SQLITE_PREPARE_PERSISTENT, out, NULL);
    if (status == SQLITE_OK)
        *PUSH(c->statements, c->statement_count) = (prepared){sql, *out};
    return status;
}

const char *sql_keep_text(catalog *c, const char *sql) {
    size_t number = names_add(&c->kept_texts, (span){(const uint8_t *)sql, strlen(sql) + 1});
    return (const char *)c->kept_texts.names[number].ptr;
}

const char *sql_path(const catalog *c) {
    return c->path;
}

sql_rows sql_query(catalog *c, const char *sql, sql_arguments arguments) {
    sql_rows rows = {.catalog = c};
    rows.status = prepare(c, sql, &rows.statement);
    for (size_t i = 0; rows.status == SQLITE_OK && i < arguments.count; i++) {
        const sql_value *value = &arguments.values[i];
        int place = (int)i + 1;
        rows.status = value->is_number ? sqlite.bind_int64(rows.statement, place, value->number)
                      : value->bytes.ptr
                          ? sqlite.bind_blob64(rows.statement, place, value->bytes.ptr,
                                               value->bytes.len, NULL)
                          : sqlite.bind_text(rows.statement, place, value->text, -1, NULL);
    }
    return rows;
}

bool sql_next(sql_rows *rows) {
    if (rows->status == SQLITE_OK || rows->status == SQLITE_ROW)
        rows->status = sqlite.step(rows->statement);
    return rows->status == SQLITE_ROW;
}

bool sql_end(sql_rows *rows, error *err) {
    bool ok = rows->status == SQLITE_ROW || rows->status == SQLITE_DONE ||
              fail_sqlite(rows->catalog, rows->status, err);
    sqlite.reset(rows->statement);
    return ok;
}

int64_t sql_number(const sql_rows *rows, int index) {
    return sqlite.column_int64(rows->statement, index);
}

const char *sql_text(const sql_rows *rows, int index) {
    return (const char *)sqlite.column_text(rows->statement, index);
}

span sql_bytes(const sql_rows *rows, int index) {
    const uint8_t *bytes = sqlite.column_blob(rows->statement, index);
    return (span){bytes, (size_t)sqlite.column_bytes(rows->statement, index)};
}

bool sql_get_number(catalog *c, const char *sql, sql_arguments arguments, int64_t *out,
                    error *err) {
    sql_rows rows = sql_query(c, sql, arguments);
    *out = sql_next(&rows) ? sql_number(&rows, 0) : 0;
    return sql_end(&rows, err);
}

bool sql_has_row(catalog *c, const char *sql, sql_arguments arguments, bool *out, error *err) {
    sql_rows rows = sql_query(c, sql, arguments);
    *out = sql_next(&rows);
    return sql_end(&rows, err);
}

bool sql_get_numbers(catalog *c, const char *sql, int64_t **out, size_t *count, error *err) {
    *out = NULL;
    *count = 0;
    sql_rows rows = sql_query(c, sql, NO_ARGUMENTS);
    while (sql_next(&rows))
        *PUSH(*out, *count) = sql_number(&rows, 0);
    return sql_end(&rows, err);
}

bool sql_run(catalog *c, const char *sql, sql_arguments arguments, error *err) {
    int64_t unused;
    return sql_get_number(c, sql, arguments, &unused, err);
}

bool catalog_begin_read(catalog *c, error *err) {
    return execute(c, "BEGIN", err);
}

bool catalog_begin_write(catalog *c, error *err) {
    return execute(c, "BEGIN IMMEDIATE", err);
}

void catalog_roll_back(catalog *c) {
    if (!sqlite.get_autocommit(c->db))
        sqlite.exec(c->db, "ROLLBACK", NULL, NULL, NULL);
}

/* A commit that fails after it is written stays in the write-ahead log, unseen, and a crash brings
 * it back. Any later write takes its place there. */
bool sql_settle(catalog *c, error *err) {
    c->is_in_doubt = c->is_in_doubt && !execute(c, "PRAGMA user_version = 0", err);
    return !c->is_in_doubt;
}

bool catalog_end(catalog *c, bool ok, error *err) {
    if (ok && !execute(c, "COMMIT", err)) {
        int status = sqlite.extended_errcode(c->db);
        c->is_in_doubt |= status != SQLITE_FULL && status != SQLITE_IOERR_WRITE;
        ok = false;
    }
    catalog_roll_back(c);
    return ok;
}

/* secure_delete would not do: moving rows between pages leaves copies in their unused parts. */
bool catalog_scrub(catalog *c, error *err) {
    if (!execute(c, "VACUUM", err))
        return false;
    /* While another connection makes a checkpoint, SQLite refuses rather than waits. */
    int status = SQLITE_BUSY;
    for (double started = clock_seconds();
         status == SQLITE_BUSY && (clock_seconds() - started) * 1000 < BUSY_WAIT_MILLIS;) {
        status = sqlite.wal_checkpoint_v2(c->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        if (status == SQLITE_BUSY)
            sqlite.sleep(BUSY_PAUSE_MILLIS);
    }
    return status == SQLITE_OK || fail_sqlite(c, status, err);
}

/* 0 while the database is empty. */
static bool read_format(catalog *c, int64_t *version, error *err) {
    return sql_get_number(c, "SELECT count(*) FROM sqlite_master", NO_ARGUMENTS, version, err) &&
           (!*version ||
            sql_get_number(c, "SELECT version FROM format", NO_ARGUMENTS, version, err));
}

/* When two connections ask at once, SQLite refuses one of them rather than make it wait. */
static bool use_write_ahead_log(const catalog *c, error *err) {
    int status = SQLITE_BUSY;
    for (int waited = 0; status == SQLITE_BUSY && waited < BUSY_WAIT_MILLIS;) {
        status = sqlite.exec(c->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (status == SQLITE_BUSY)
            waited += sqlite.sleep(BUSY_PAUSE_MILLIS);
    }
    return status == SQLITE_OK || fail_sqlite(c, status, err);
}

static bool lay_out(catalog *c, int64_t *version, error *err) {
    bool ok =
        use_write_ahead_log(c, err) && catalog_begin_write(c, err) && read_format(c, version, err);
    if (ok && !*version) {
        *version = FORMAT_VERSION;
        ok = execute(c, layout, err) &&
             sql_run(c, "INSERT INTO format VALUES ($1)", WITH(NUMBER(*version)), err);
    }
    return catalog_end(c, ok, err);
}

/* A process that was killed in a commit may have written it and not synced it. Opening finds that
 * commit, which must be durable before anything acts on it. */
static bool sync_write_ahead_log(const catalog *c, error *err) {
    char *path = text_format("%s-wal", c->path);
    struct stat status;
    bool ok = stat(path, &status) != 0 || !status.st_size || path_sync(path, err) ||
              err->code == ERR_NOT_FOUND;
    free(path);
    return ok;
}

static bool connect_to(catalog *c, bool create, error *err) {
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
    if (!create && access(c->path, F_OK) != 0)
        return fail_errno(err, "cannot open %s", c->path);
    int status = sqlite.open_v2(c->path, &c->db, flags, NULL);
    if (status != SQLITE_OK)
        return fail_sqlite(c, status, err);
    /* Whatever made opening fail, SQLite tries again for reading only. */
    if (sqlite.db_readonly(c->db, "main") && access(c->path, W_OK) == 0)
        return fail(err, ERR_IO, "cannot open the catalog %s for writing", c->path);
    sqlite.busy_timeout(c->db, BUSY_WAIT_MILLIS);
    int64_t version;
    if (!execute(c, "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON", err) ||
        !read_format(c, &version, err) || !sync_write_ahead_log(c, err) ||
        (!version && create && !lay_out(c, &version, err)))
        return false;
    if (!version)
        return fail(err, ERR_NOT_FOUND, "the catalog %s is empty", c->path);
    if (version > FORMAT_VERSION)
        return fail(err, ERR_IO,
                    "the catalog %s was written by a newer weir (format %" PRId64
                    "; this one reads %d): upgrade weir",
                    c->path, version, FORMAT_VERSION);
    return version == FORMAT_VERSION || catalog_migrate(c, migrations, COUNT(migrations), err);
}

catalog *catalog_open(const char *path, bool create, error *err) {
    if (!sqlite_load(err))
        return NULL;
    catalog *c = NEW(catalog);
    c->path = text_copy(path);
    if (connect_to(c, create, err))
        return c;
    catalog_close(c);
    return NULL;
}

catalog *catalog_open_again(const catalog *c, error *err) {
    return catalog_open(c->path, false, err);
}

void catalog_close(catalog *c) {
    if (!c)
        return;
    for (size_t i = 0; i < c->statement_count; i++)
        sqlite.finalize(c->statements[i].statement);
    sqlite.close(c->db);
    names_free(&c->kept_texts);
    free(c->statements);
    free(c->path);
    free(c);
}
