#include "job/bigquery/extract.h"

#include <inttypes.h>
#include <signal.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/members.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/threads.h"
#include "catalog/extracts.h"
#include "store/buckets.h"
#include "store/google/access.h"
#include "store/objects.h"
#include "store/store.h"

enum { FIRST_POLL_MICROS = 2000, LONGEST_POLL_MICROS = 999999 };
enum { UNSEEN_JOB_SECONDS = 30, CANCELLING_SECONDS = 30 };

static bool wants_all(void *context, const char *url) {
    (void)context, (void)url;
    return true;
}

static bool list_folder(const char *folder, size_t limit, input_list *out, error *err) {
    char *start = text_format("%s/", folder);
    bool ok = objects_list(start, wants_all, NULL, limit, out, err);
    free(start);
    return ok;
}

bool extractor_check(const extractor *x, error *err) {
    input_list any = {0};
    bool ok = list_folder(x->url, 1, &any, err);
    inputs_free(&any);
    return ok || wrap(err, "cannot use the staging folder");
}

static extract_row row_of(const extractor *x, const extract *e) {
    return (extract_row){e->id, x->project, e->location, e->folder};
}

/* jobs.get, or jobs.cancel. */
static json_t *call_job(bigquery *b, const extract_row *job, bool cancels, error *err) {
    buf url = {0};
    bigquery_project_url(job->project, &url);
    buf_printf(&url, "/jobs/%s%s?prettyPrint=false", job->id, cancels ? "/cancel" : "");
    bigquery_add_parameter(&url, "location", job->location);
    json_t *reply = bigquery_call(b, buf_text(&url), cancels ? "" : NULL, err);
    buf_free(&url);
    return reply;
}

/* The job once it is done. `most_seconds` is 0 for no limit: BigQuery has its own. */
static json_t *poll_job(bigquery *b, const extract_row *job, unsigned most_seconds, error *err) {
    double started = clock_seconds();
    /* A job that was said to exist may not be found for a moment. */
    backoff unseen = {.most_seconds = UNSEEN_JOB_SECONDS};
    for (long pause = FIRST_POLL_MICROS;; pause = MIN(pause * 3 / 2, (long)LONGEST_POLL_MICROS)) {
        json_t *reply = call_job(b, job, false, err);
        if (strcmp(member_text(json_object_get(reply, "status"), "state"), "DONE") == 0)
            return reply;
        if (!reply && (err->code != ERR_NOT_FOUND || !backoff_pause(&unseen, err)))
            return NULL;
        json_decref(reply);
        if (most_seconds && clock_seconds() - started > most_seconds) {
            fail(err, ERR_IO, "job %s is still running", job->id);
            return NULL;
        }
        nanosleep(&(struct timespec){.tv_nsec = pause * 1000}, NULL);
    }
}

static char *job_text(const extractor *x, const extract *e) {
    const bigquery *b = x->client;
    json_t *job = json_pack("{s:{s:s, s:s, s:s*}, s:{s:{s:{s:s, s:s, s:s}, s:[s+], s:s, s:s}}}",
                            "jobReference", "projectId", x->project, "jobId", e->id, "location",
                            *e->location ? e->location : NULL, "configuration", "extract",
                            "sourceTable", "projectId", b->project, "datasetId", b->dataset,
                            "tableId", e->table, "destinationUris", e->folder, "/*.json.gz",
                            "destinationFormat", "NEWLINE_DELIMITED_JSON", "compression", "GZIP");
    char *text = json_dumps(job, JSON_COMPACT);
    json_decref(job);
    return text;
}

static bool submit(const extractor *x, extract *e, error *err) {
    char *body = job_text(x, e);
    buf url = {0};
    http_response reply = {0};
    bigquery_project_url(x->project, &url);
    buf_add_text(&url, "/jobs");
    unsigned give_ups = x->client->give_ups;
    /* The id is ours, so one that exists comes from an attempt whose reply was lost. */
    bool ok = body ? bigquery_fetch(x->client, buf_text(&url), body, &reply, err) ||
                         err->code == ERR_EXISTS
                   : fail(err, ERR_USAGE, "--staging and --billing-project must be UTF-8");
    e->is_over = !ok && x->client->give_ups == give_ups;
    if (e->is_over && reply.status == 403 && strcmp(x->project, x->client->project) == 0)
        wrap(err, "project %s does not run the extract job (--billing-project names another)",
             x->project);
    else if (!ok)
        wrap(err, "cannot start the extract job");
    http_response_free(&reply);
    buf_free(&url);
    free(body);
    return ok;
}

bool extract_begin(const extractor *x, extract *e, const char *table, const char *location,
                   error *err) {
    *e = (extract){table, location, text_format("weir_%s%s", random_id().text, random_id().text),
                   .is_over = true};
    e->folder = text_format("%s/%s", x->url, e->id);
    extract_row row = row_of(x, e);
    bool ok = catalog_begin_write(x->catalog, err) &&
              catalog_add_extract(x->catalog, x->table, &row, err);
    return catalog_end(x->catalog, ok, err) && submit(x, e, err);
}

static bool list_shards(const extract *e, const json_t *job, input_list *shards, error *err) {
    const json_t *done = json_object_get(json_object_get(job, "statistics"), "extract");
    const json_t *count = json_array_get(json_object_get(done, "destinationUriFileCounts"), 0);
    return list_folder(e->folder, SIZE_MAX, shards, err) &&
           (!count || shards->count == bigquery_number(count) ||
            fail(err, ERR_CONFLICT, "the extract job wrote %" PRIu64 " files, but %s has %zu",
                 bigquery_number(count), e->folder, shards->count));
}

bool extract_await(const extractor *x, extract *e, input_list *shards, error *err) {
    for (backoff pauses = {0};;) {
        extract_row row = row_of(x, e);
        json_t *job = poll_job(x->client, &row, 0, err);
        if (!job)
            return wrap(err, "cannot follow the extract job");
        e->is_over = true;
        const json_t *fault = json_object_get(json_object_get(job, "status"), "errorResult");
        const char *reason = member_text(fault, "reason"), *message = member_text(fault, "message");
        bool is_retried = google_reason_is_transient(reason, message);
        bool ok = fault ? fail(err, strcmp(reason, "notFound") ? ERR_IO : ERR_NOT_FOUND,
                               "the extract job failed: %.500s (%.60s)", message, reason)
                        : list_shards(e, job, shards, err);
        json_decref(job);
        if (!is_retried || !backoff_pause(&pauses, err))
            return ok;
        const char *table = e->table, *location = e->location;
        extract_end(x, e);
        if (!extract_begin(x, e, table, location, err))
            return false;
    }
}

/* A job that still ran would write its files after they were removed. */
static bool stop_job(bigquery *b, const extract_row *job, error *err) {
    json_t *reply = call_job(b, job, true, err);
    if (!reply)
        return err->code == ERR_NOT_FOUND;
    json_decref(reply);
    reply = poll_job(b, job, CANCELLING_SECONDS, err);
    bool ok = reply != NULL;
    json_decref(reply);
    return ok;
}

static bool empty_folder(const char *folder, error *err) {
    input_list files = {0};
    bool ok = list_folder(folder, SIZE_MAX, &files, err) || err->code == ERR_NOT_FOUND;
    const char **keys = NEW_ARRAY(const char *, files.count);
    for (size_t i = 0; i < files.count; i++)
        keys[i] = files.items[i].path + strlen(folder) + 1;
    store *s = store_open(folder);
    ok = ok && s->remove(s, keys, files.count, err);
    s->close(s);
    free((void *)keys);
    inputs_free(&files);
    return ok;
}

static bool clear(const extractor *x, const extract_row *job, bool is_over, error *err) {
    if (!(is_over || stop_job(x->client, job, err)) || !empty_folder(job->folder, err))
        return wrap(err, "cannot clear up %s", job->folder);
    bool ok =
        catalog_begin_write(x->catalog, err) && catalog_forget_extract(x->catalog, job->id, err);
    return catalog_end(x->catalog, ok, err);
}

void extract_end(const extractor *x, extract *e) {
    extract_row row = row_of(x, e);
    error left_for_later;
    if (e->id)
        clear(x, &row, e->is_over, &left_for_later);
    free(e->id);
    free(e->folder);
    *e = (extract){0};
}

bool extracts_clear(const extractor *x, error *err) {
    int signal = interrupt_signal();
    if (signal)
        interrupt_reset();
    arena text = {0};
    extract_row *rows;
    size_t count;
    unsigned give_ups = x->client->give_ups;
    bool ok = catalog_extracts(x->catalog, x->table, &text, &rows, &count, err);
    for (size_t i = 0; i < count && x->client->give_ups == give_ups; i++) {
        buckets_lend_credentials(rows[i].folder, x->client->credentials);
        ok &= clear(x, &rows[i], false, err);
    }
    free(rows);
    arena_free(&text);
    if (signal && !interrupt_signal())
        raise(signal);
    return ok;
}
