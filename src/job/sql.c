#include "job/sql.h"

#include "base/memory.h"
#include "job/ddl/ddl.h"

struct sql_runner {
    sql_options options;
    session *session; /* opened by the first query */
    sql_result result;
    bool is_ddl;
};

sql_runner *sql_open(const sql_options *options, error *err) {
    (void)err;
    sql_runner *r = NEW(sql_runner);
    r->options = *options;
    return r;
}

void sql_close(sql_runner *r) {
    if (r)
        session_close(r->session);
    free(r);
}

static bool start_here(sql_runner *r, span sql, result_use use, sql_result *out, error *err) {
    if (!r->session && !(r->session = session_open(&r->options.session, err)))
        return false;
    statement *s = session_start(r->session, sql, use, err);
    if (s) {
        out->rows = s->has_rows ? &s->rows : NULL;
        out->is_plan = s->is_plan;
    }
    return s;
}

static batch_source *start_for_ddl(void *context, span sql, error *err) {
    sql_result inner = {0};
    if (start_here(context, sql, RESULT_FOR_FILE, &inner, err) && !inner.rows)
        fail(err, ERR_INPUT, "the query gives no rows");
    return inner.rows;
}

static void finish_for_ddl(void *context) {
    sql_runner *r = context;
    if (r->session) {
        session_account(r->session, &r->result.scanned, &r->result.notes);
        session_finish(r->session);
    }
}

static bool is_temporary(void *context, const char *name) {
    sql_runner *r = context;
    return r->session && session_is_temporary(r->session, name);
}

static bool start_ddl(sql_runner *r, span sql, error *err) {
    sql_options options = r->options;
    char *chosen = r->session ? session_database(r->session) : NULL;
    if (chosen)
        options.session.database = chosen;
    bool ok = ddl_run(&options, &(query_starter){start_for_ddl, finish_for_ddl, r, is_temporary},
                      sql, &r->result, err);
    free(chosen);
    return ok;
}

sql_result *sql_start(sql_runner *r, span sql, result_use use, error *err) {
    if ((r->is_ddl = ddl_takes(sql, r->options.session.dialect)))
        return start_ddl(r, sql, err) ? &r->result : NULL;
    return start_here(r, sql, use, &r->result, err) ? &r->result : NULL;
}

void sql_account(sql_runner *r) {
    if (r->session)
        session_account(r->session, &r->result.scanned, &r->result.notes);
}

void sql_finish(sql_runner *r) {
    if (r->is_ddl && r->result.rows)
        r->result.rows->close(r->result.rows);
    if (r->session)
        session_finish(r->session);
    buf_free(&r->result.written_files);
    buf_free(&r->result.notes);
    r->result = (sql_result){0};
}
