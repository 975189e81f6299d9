#include "job/sql.h"

#include "base/memory.h"

struct sql_runner {
    sql_options options;
    session *session; /* opened by the first query */
    sql_result result;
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

sql_result *sql_start(sql_runner *r, span sql, result_use use, error *err) {
    return start_here(r, sql, use, &r->result, err) ? &r->result : NULL;
}

void sql_account(sql_runner *r) {
    if (r->session)
        session_account(r->session, &r->result.scanned, &r->result.notes);
}

void sql_finish(sql_runner *r) {
    if (r->session)
        session_finish(r->session);
    buf_free(&r->result.written_files);
    buf_free(&r->result.notes);
    r->result = (sql_result){0};
}
