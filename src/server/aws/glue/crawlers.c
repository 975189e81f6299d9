/* Glue's crawlers. A run is a job of the SQL queue, so it has a child process and its limits. */
#include <pthread.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/members.h"
#include "base/memory.h"
#include "catalog/crawlers.h"
#include "job/crawl/crawler.h"
#include "server/aws/glue/call.h"
#include "server/events.h"
#include "server/sql_jobs.h"

enum { MAX_CRAWLERS = 100 };

/* No run outlives the server, so they are not in the catalog. */
typedef struct run_in_progress run_in_progress;
struct run_in_progress {
    run_in_progress *next;
    char *name, *lake_folder;
    uint64_t job;
};

static pthread_mutex_t runs_lock = PTHREAD_MUTEX_INITIALIZER;
static run_in_progress *runs;

/* The number of the crawler's job, or 0. */
static uint64_t running_job(const char *name) {
    pthread_mutex_lock(&runs_lock);
    const run_in_progress *r = runs;
    while (r && strcmp(r->name, name) != 0)
        r = r->next;
    uint64_t job = r ? r->job : 0;
    pthread_mutex_unlock(&runs_lock);
    return job;
}

static void forget_run(run_in_progress *ended) {
    pthread_mutex_lock(&runs_lock);
    for (run_in_progress **at = &runs; *at; at = &(*at)->next) {
        if (*at == ended) {
            *at = ended->next;
            break;
        }
    }
    pthread_mutex_unlock(&runs_lock);
    free(ended->name);
    free(ended->lake_folder);
    free(ended);
}

static bool record_outcome(catalog *c, const char *name, const sql_outcome *outcome, error *err) {
    json_t *crawler;
    if (!catalog_get_crawler(c, name, &crawler, err))
        return false;
    bool has_failed = !outcome->succeeded && !outcome->was_cancelled;
    json_object_set_new(
        crawler, "LastCrawl",
        json_pack("{ss so* sI}", "Status",
                  has_failed           ? "FAILED"
                  : outcome->succeeded ? "SUCCEEDED"
                                       : "CANCELLED",
                  "ErrorMessage", has_failed ? json_string(outcome->failure.text) : NULL,
                  "StartTime",
                  (json_int_t)((outcome->started ? outcome->started : outcome->ended) /
                               MICROS_PER_SECOND)));
    bool ok = catalog_set_crawler(c, name, crawler, err);
    json_decref(crawler);
    return ok;
}

static void end_run(void *context, const sql_outcome *outcome) {
    run_in_progress *r = context;
    lake l = {0};
    error err;
    if (!lake_connect(&l, r->lake_folder, LAKE_EXISTING, &err) ||
        !catalog_begin_write(l.catalog, &err) ||
        !catalog_end(l.catalog, record_outcome(l.catalog, r->name, outcome, &err), &err))
        event_log(LEVEL_ERROR, "crawler", NULL, "cannot record how a crawler ended: %s", err.text);
    lake_close(&l);
    forget_run(r);
}

static bool get_named(aws_call *call, const char **name, json_t **crawler) {
    *crawler = NULL;
    return glue_get_text(call, "Name", name) &&
           catalog_get_crawler(call->lake->catalog, *name, crawler, &call->err);
}

static bool check_idle(aws_call *call, const char *name) {
    return !running_job(name) ||
           aws_fail(call, "CrawlerRunningException", "the crawler %s is running", name);
}

/* `stored` is what the input changes, or an empty object. */
static bool store_crawler(aws_call *call, json_t *stored) {
    static const char *const kept_by_weir[] = {"CreationTime", "LastUpdated", "Version",
                                               "LastCrawl"};
    json_t *given = json_copy(stored), *now = json_integer(clock_now() / MICROS_PER_SECOND);
    for (size_t i = 0; i < COUNT(kept_by_weir); i++)
        json_object_del(given, kept_by_weir[i]);
    json_object_update(given, call->input);
    bool ok = crawler_check(given, &call->err);
    json_object_update_new(stored, given);
    if (!json_object_get(stored, "CreationTime"))
        json_object_set(stored, "CreationTime", now);
    json_object_set_new(stored, "LastUpdated", now);
    json_object_set_new(stored, "Version",
                        json_integer(json_integer_value(json_object_get(stored, "Version")) + 1));
    return ok && catalog_set_crawler(call->lake->catalog, member_text(stored, "Name"), stored,
                                     &call->err);
}

static bool create_crawler(aws_call *call) {
    const char *name;
    json_t *stored = NULL, *fresh = json_object();
    bool ok = glue_begin_write(call);
    if (ok && get_named(call, &name, &stored))
        ok = fail(&call->err, ERR_EXISTS, "the crawler %s already exists", name);
    else
        ok = ok && call->err.code == ERR_NOT_FOUND && store_crawler(call, fresh);
    json_decref(stored);
    json_decref(fresh);
    return glue_end(call, ok);
}

static bool update_crawler(aws_call *call) {
    const char *name;
    json_t *stored = NULL;
    bool ok = glue_begin_write(call) && get_named(call, &name, &stored) && check_idle(call, name) &&
              store_crawler(call, stored);
    json_decref(stored);
    return glue_end(call, ok);
}

static bool delete_crawler(aws_call *call) {
    const char *name;
    json_t *stored = NULL;
    bool ok = glue_begin_write(call) && get_named(call, &name, &stored) && check_idle(call, name) &&
              catalog_set_crawler(call->lake->catalog, name, NULL, &call->err);
    json_decref(stored);
    return glue_end(call, ok);
}

static bool start_crawler(aws_call *call) {
    const char *name;
    json_t *stored = NULL;
    bool ok = glue_begin_read(call) && get_named(call, &name, &stored) && check_idle(call, name);
    json_decref(stored);
    if (!glue_end(call, ok))
        return false;
    run_in_progress *r = NEW(run_in_progress);
    *r = (run_in_progress){.name = text_copy(name), .lake_folder = text_copy(call->lake->folder)};
    char *sql = crawler_statement(name);
    /* The lock keeps the job's end from coming before it is listed. */
    pthread_mutex_lock(&runs_lock);
    r->next = runs;
    runs = r;
    ok = sql_jobs_add(call->server, &(sql_job){.sql = sql, .may_change = true},
                      (sql_watcher){.on_end = end_run, .context = r}, &r->job, &call->err);
    pthread_mutex_unlock(&runs_lock);
    free(sql);
    if (!ok)
        forget_run(r);
    return ok || aws_fail(call, "ResourceNumberLimitExceededException", "%s", call->err.text);
}

static bool stop_crawler(aws_call *call) {
    const char *name;
    json_t *stored = NULL;
    bool ok = glue_begin_read(call) && get_named(call, &name, &stored);
    json_decref(stored);
    uint64_t job = ok ? running_job(name) : 0;
    if (job)
        sql_jobs_cancel(call->server, job);
    return glue_end(call, ok && (job || aws_fail(call, "CrawlerNotRunningException",
                                                 "the crawler %s is not running", name)));
}

/* The state is read first, so that READY is never shown beside the outcome of an earlier run. */
static bool describe(aws_call *call, const char *name, json_t **out) {
    bool is_running = running_job(name);
    if (!catalog_get_crawler(call->lake->catalog, name, out, &call->err))
        return false;
    json_object_set_new(*out, "State", json_string(is_running ? "RUNNING" : "READY"));
    json_object_del(*out, "Tags");
    return true;
}

static bool get_crawler(aws_call *call) {
    const char *name;
    json_t *crawler;
    bool ok = glue_begin_read(call) && glue_get_text(call, "Name", &name) &&
              describe(call, name, &crawler);
    if (ok)
        json_object_set_new(call->output, "Crawler", crawler);
    return glue_end(call, ok);
}

static bool list(aws_call *call, const char *member, bool names_only) {
    glue_page p;
    json_t *names = json_array();
    bool ok = glue_begin_read(call) && glue_page_open(call, member, MAX_CRAWLERS, &p) &&
              catalog_list_crawlers(call->lake->catalog, p.from, p.room + 1, names, &call->err);
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!glue_page_has_room(call, &p, name))
            break;
        json_t *entry = names_only ? json_string(name) : NULL;
        if (entry || (ok = describe(call, name, &entry)))
            json_array_append_new(p.items, entry);
    }
    json_decref(names);
    return glue_end(call, ok);
}

static bool get_crawlers(aws_call *call) {
    return list(call, "Crawlers", false);
}

static bool list_crawlers(aws_call *call) {
    return list(call, "CrawlerNames", true);
}

static bool batch_get_crawlers(aws_call *call) {
    json_t *names, *found = glue_reply_list(call, "Crawlers"),
                   *missing = glue_reply_list(call, "CrawlersNotFound");
    bool ok = glue_begin_read(call) && glue_get_list(call, "CrawlerNames", MAX_CRAWLERS, &names);
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        json_t *name = json_array_get(names, i), *crawler;
        if (describe(call, json_is_string(name) ? json_string_value(name) : "", &crawler))
            json_array_append_new(found, crawler);
        else if ((ok = call->err.code == ERR_NOT_FOUND))
            json_array_append(missing, name);
    }
    return glue_end(call, ok);
}

const aws_operation glue_crawler_operations[] = {
    {"CreateCrawler", MAY_ADMINISTER, create_crawler},
    {"UpdateCrawler", MAY_ADMINISTER, update_crawler},
    {"DeleteCrawler", MAY_ADMINISTER, delete_crawler},
    {"StartCrawler", MAY_ADMINISTER, start_crawler},
    {"StopCrawler", MAY_ADMINISTER, stop_crawler},
    {"GetCrawler", MAY_READ, get_crawler},
    {"GetCrawlers", MAY_READ, get_crawlers},
    {"ListCrawlers", MAY_READ, list_crawlers},
    {"BatchGetCrawlers", MAY_READ, batch_get_crawlers},
    {0},
};
