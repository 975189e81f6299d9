#include "query/reread.h"

#include "base/memory.h"
#include "query/remote.h"
#include "query/sql_text.h"
#include "query/statement.h"

struct rereader {
    database db;
    const field *schema;
};

rereader *rereader_open(const field *schema, const char *location, error *err) {
    rereader *r = NEW(rereader);
    r->schema = schema;
    /* One thread holds one row group at a time, and the writer behind it has only one anyway. */
    if (database_open(&r->db, (database_limits){.threads = 1}, err) &&
        remote_allow_location(&r->db, location, err))
        return r;
    rereader_close(r);
    return NULL;
}

void rereader_close(rereader *r) {
    if (r)
        database_close(&r->db);
    free(r);
}

batch_source *rereader_read(rereader *r, const char *const *paths, size_t count, error *err) {
    if (!remote_refresh(&r->db, err))
        return NULL;
    buf sql = {0}, pattern = {0};
    buf_add_text(&sql, "FROM read_parquet([");
    for (size_t i = 0; i < count; i++) {
        pattern.len = 0;
        sql_add_path_pattern(&pattern, paths[i]);
        buf_add_text(&sql, i ? ", " : "");
        sql_add_string(&sql, buf_text(&pattern));
    }
    buf_add_text(&sql, "], ");
    sql_add_parquet_schema(&sql, r->schema);
    buf_add_byte(&sql, ')');
    statement *s = statement_start(&r->db, buf_text(&sql), RESULT_FOR_FILE, r->schema, err);
    buf_free(&sql);
    buf_free(&pattern);
    return s ? &s->rows : NULL;
}

const parquet_reader duckdb_parquet_reader = {rereader_open, rereader_read, rereader_close};
