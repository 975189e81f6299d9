/* ending.c: an execution's way from the queue to its stored end. */
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/units.h"
#include "catalog/receipts.h"
#include "server/aws/athena/state.h"
#include "server/events.h"
#include "store/store.h"

/* For its folder and its row, so that the limit on bytes bounds their number too. */
#define EXECUTION_OVERHEAD (8 * KIB)

static json_t *part_of(const execution *e, const char *name) {
    return json_object_get(json_object_get(e->record, "Execution"), name);
}

static bool has_succeeded(const execution *e) {
    return strcmp(execution_state(e->record), "SUCCEEDED") == 0;
}

void execution_free(execution *e) {
    json_decref(e->record);
    free(e->folder);
    free(e->copy_location);
    buf_free(&e->notes);
    free(e);
}

static void retire(execution *e) {
    athena *a = e->athena;
    pthread_mutex_lock(&a->lock);
    execution **link = &a->live;
    while (*link != e)
        link = &(*link)->next;
    *link = e->next;
    pthread_mutex_unlock(&a->lock);
    error err;
    if (!path_remove(e->folder, &err))
        event_log(LEVEL_ERROR, "results", NULL, "%s", err.text);
    execution_free(e);
}

static uint64_t record_bytes(const execution *e) {
    return EXECUTION_OVERHEAD + json_dumpb(e->record, NULL, 0, JSON_COMPACT);
}

/* It is live before it is stored: one that is stored, unfinished and not live has been cut off. */
bool execution_add(execution *e, const char *token, error *err) {
    athena *a = e->athena;
    pthread_mutex_lock(&a->lock);
    e->next = a->live;
    a->live = e;
    pthread_mutex_unlock(&a->lock);
    e->folder = text_format("%s/" UNFINISHED_FOLDER "/%s", a->folder, e->entry.id);
    e->entry.bytes = record_bytes(e);
    if (!folder_make(e->folder, err) ||
        !catalog_add_execution(a->lakes[WRITES].catalog, &e->entry,
                               json_string_value(part_of(e, "WorkGroup")), token, e->record, err)) {
        retire(e);
        return false;
    }
    a->bytes += e->entry.bytes;
    return true;
}

static uint64_t size_of_file(const execution *e, const char *name) {
    char *path = text_format("%s/%s", e->folder, name);
    struct stat status;
    uint64_t size = stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
    free(path);
    return size;
}

/* Moves its files to where they are served, and adds their size to `*bytes`. */
static bool keep_files(const execution *e, uint64_t *bytes, error *err) {
    const athena *a = e->athena;
    uint64_t size = size_of_file(e, ROWS_FILE) + size_of_file(e, MANIFEST_FILE);
    uint64_t limit = history_limits_of(a).bytes;
    if (e->gives == GIVES_ROWS && *bytes + size > limit)
        return fail(err, ERR_USAGE,
                    "the result takes %s, and the server keeps %s of results: select less, or "
                    "raise queries.history-size",
                    size_text(size).text, size_text(limit).text);
    char *folder = text_format("%s/%s", a->folder, e->entry.id);
    bool ok = path_sync(e->folder, err) && path_rename(e->folder, folder, 0, err) &&
              path_sync(a->folder, err);
    free(folder);
    *bytes += ok ? size : 0;
    return ok;
}

static void lose_result(execution *e, const error *why) {
    (e->has_changed_lake ? execution_set_result_lost : execution_set_failed)(e->record, why);
}

static bool has_result(const execution *e) {
    return has_succeeded(e) && execution_has_result(e->record);
}

static bool store_record(catalog *c, const execution *e, uint64_t bytes, error *err) {
    bool ok = catalog_begin_write(c, err) &&
              catalog_set_execution(c, e->entry.id, bytes, e->record, err) &&
              catalog_forget_receipt(c, e->entry.id, err);
    return catalog_end(c, ok, err);
}

static void store_end(server *s, lake *l, http_request *r, void *context) {
    (void)s, (void)r;
    execution *e = context;
    athena *a = e->athena;
    error err;
    if (has_result(e) && e->notes.len) {
        e->notes.len--;
        json_object_set_new(part_of(e, "Status"), "StateChangeReason",
                            json_message(buf_text(&e->notes)));
    }
    uint64_t bytes = record_bytes(e);
    if (has_result(e) && !keep_files(e, &bytes, &err))
        lose_result(e, &err);
    if (store_record(l->catalog, e, bytes, &err))
        a->bytes += bytes - e->entry.bytes;
    else
        event_log(LEVEL_ERROR, "results", NULL, "cannot record the end of %s: %s", e->entry.id,
                  err.text);
    /* While it is live it is spared, so that a long query's result is not the first to go. */
    expire_executions(a);
    retire(e);
}

/* The statement has taken effect, so a failure here does not make it a failed one. */
static void copy_files(server *s, lake *l, http_request *r, void *context) {
    (void)s, (void)l, (void)r;
    execution *e = context;
    char *rows = text_format("%s/" ROWS_FILE, e->folder);
    char *manifest = text_format("%s/" MANIFEST_FILE, e->folder);
    const store_upload files[] = {{rows, path_name(member_text(e->record, "File"))},
                                  {manifest, path_name(member_text(e->record, "Manifest"))}};
    store *to = store_open(e->copy_location);
    error err;
    if (!to->put(to, files, e->gives == GIVES_FILES ? 2 : 1, &err))
        buf_printf(&e->notes, "The result files were not copied to the store: %s\n", err.text);
    to->close(to);
    free(manifest);
    free(rows);
    worker_add(e->athena->lanes[WRITES], NULL, store_end, e);
}

static bool write_file(const execution *e, const char *name, const char *text, error *err) {
    char *path = text_format("%s/%s", e->folder, name);
    file f = {0};
    bool ok = file_open(&f, path, O_WRONLY | O_CREAT | O_TRUNC, err) &&
              file_write(&f, span_of(text), 0, err) && file_sync(&f, err);
    file_close(&f);
    free(path);
    return ok;
}

static bool describe_result(execution *e, const sql_outcome *o, error *err) {
    json_object_set_new(e->record, "Columns",
                        o->has_rows ? describe_result_columns(&o->columns) : json_array());
    json_object_set_new(e->record, "IsText", json_boolean(o->kind != SQL_QUERY || !o->has_rows));
    json_object_set_new(e->record, "Rows", json_integer((json_int_t)o->rows));
    json_object_set_new(e->record, "UpdateCount", json_integer((json_int_t)o->written_rows));
    buf_add_text(&e->notes, o->notes);
    if (e->gives == GIVES_FILES)
        json_object_set(part_of(e, "Statistics"), "DataManifestLocation",
                        json_object_get(e->record, "Manifest"));
    return (o->has_rows || write_file(e, ROWS_FILE, "", err)) &&
           (e->gives != GIVES_FILES || write_file(e, MANIFEST_FILE, o->written_files, err));
}

static void set_statistics(const execution *e, const sql_outcome *o) {
    int64_t started = o->started ? o->started : o->ended;
    json_int_t queued = MAX(started - e->entry.submitted, 0) / 1000;
    json_int_t ran = MAX(o->ended - started, 0) / 1000;
    json_object_update_new(part_of(e, "Statistics"),
                           json_pack("{sI sI sI sI}", "DataScannedInBytes",
                                     (json_int_t)o->scanned.bytes, "QueryQueueTimeInMillis", queued,
                                     "EngineExecutionTimeInMillis", ran,
                                     "TotalExecutionTimeInMillis", queued + ran));
    json_object_set_new(part_of(e, "Status"), "CompletionDateTime", json_time(o->ended));
}

static bool job_copies_result(const execution *e) {
    return e->gives == GIVES_ROWS || e->gives == GIVES_LINES;
}

static void on_end(void *context, const sql_outcome *o) {
    execution *e = context;
    json_t *status = part_of(e, "Status");
    error err = o->failure;
    set_statistics(e, o);
    e->has_changed_lake = o->succeeded && (o->kind == SQL_DEFINITION || o->kind == SQL_WRITE);
    if (o->succeeded && describe_result(e, o, &err))
        json_object_set_new(status, "State", json_string("SUCCEEDED"));
    else if (o->was_cancelled && e->is_stopped)
        json_object_update_new(status, json_pack("{ss ss}", "State", "CANCELLED",
                                                 "StateChangeReason", "Query cancelled by user"));
    else
        lose_result(e, &err);
    if (has_result(e) && e->copy_location && !job_copies_result(e))
        worker_add(e->athena->lanes[COPIES], NULL, copy_files, e);
    else
        worker_add(e->athena->lanes[WRITES], NULL, store_end, e);
}

static void on_start(void *context) {
    ((execution *)context)->is_running = true;
}

bool execution_run(execution *e, const sql_job *job, error *err) {
    athena *a = e->athena;
    char *path = text_format("%s/" ROWS_FILE, e->folder);
    sql_job whole = *job;
    whole.path = path;
    whole.receipt = e->entry.id;
    if (e->copy_location && job_copies_result(e)) {
        whole.copy_location = e->copy_location;
        whole.copy_key = path_name(member_text(e->record, "File"));
    }
    bool ok = sql_jobs_add(a->server, &whole, (sql_watcher){on_start, on_end, e}, &e->job, err);
    free(path);
    if (ok)
        return true;
    error ignored; /* if it stays, it shows as failed */
    if (catalog_remove_execution(a->lakes[WRITES].catalog, e->entry.id, &ignored))
        a->bytes -= e->entry.bytes;
    retire(e);
    return false;
}

void execution_succeed(execution *e) {
    on_end(e, &(sql_outcome){.succeeded = true,
                             .kind = SQL_DEFINITION,
                             .written_files = "",
                             .notes = "",
                             .ended = clock_now()});
}
