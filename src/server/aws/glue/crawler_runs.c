#include "server/aws/glue/crawler_runs.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/members.h"
#include "base/memory.h"
#include "catalog/crawlers.h"
#include "job/crawl/crawler.h"
#include "job/timetable/schedule.h"
#include "server/aws/api.h"
#include "server/events.h"
#include "server/scheduler.h"
#include "server/sql_jobs.h"
#include "server/state.h"

#define RETRY_PAUSE (5 * MICROS_PER_SECOND)

/* No run outlives the server, so they are not in the catalog. */
typedef struct run_in_progress run_in_progress;
struct run_in_progress {
    run_in_progress *next;
    char *name, *lake_folder;
    uint64_t job;
    scheduler *scheduler;
    int64_t requested;
    atomic_bool was_stopped; /* by StopCrawler, and not by the server's own end */
};

static pthread_mutex_t runs_lock = PTHREAD_MUTEX_INITIALIZER;
static run_in_progress *runs;

static uint64_t find_job(const char *name, bool to_stop) {
    pthread_mutex_lock(&runs_lock);
    run_in_progress *r = runs;
    while (r && strcmp(r->name, name) != 0)
        r = r->next;
    uint64_t job = r ? r->job : 0;
    if (r && to_stop)
        r->was_stopped = true;
    pthread_mutex_unlock(&runs_lock);
    return job;
}

uint64_t crawler_running_job(const char *name) {
    return find_job(name, false);
}

uint64_t crawler_note_stop(const char *name) {
    return find_job(name, true);
}

int64_t crawler_next_run(const json_t *crawler) {
    const json_t *next = json_object_get(crawler, NEXT_RUN);
    return next ? json_integer_value(next) : NEVER;
}

void crawler_plan_next_run(json_t *crawler, int64_t after) {
    timing t = {0};
    if (schedule_parse(member_text(crawler, "Schedule"), &t.schedule, &(error){0}))
        json_object_set_new(crawler, NEXT_RUN, json_integer(timing_next(&t, after)));
    else
        json_object_del(crawler, NEXT_RUN);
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

static bool record_outcome(catalog *c, const run_in_progress *r, const sql_outcome *outcome,
                           error *err) {
    const char *name = r->name;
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
                  "ErrorMessage", has_failed ? json_message(outcome->failure.text) : NULL,
                  "StartTime",
                  (json_int_t)((outcome->started ? outcome->started : outcome->ended) /
                               MICROS_PER_SECOND)));
    /* A run stands for all the instants before it. */
    if (crawler_next_run(crawler) <= r->requested && (!outcome->was_cancelled || r->was_stopped))
        crawler_plan_next_run(crawler, r->requested);
    bool ok = catalog_set_crawler(c, name, crawler, err);
    json_decref(crawler);
    return ok;
}

static void end_run(void *context, const sql_outcome *outcome) {
    run_in_progress *r = context;
    lake l = {0};
    error err;
    bool ok = lake_connect(&l, r->lake_folder, LAKE_EXISTING, &err) &&
              catalog_begin_write(l.catalog, &err) &&
              catalog_end(l.catalog, record_outcome(l.catalog, r, outcome, &err), &err);
    if (!ok)
        event_log(LEVEL_ERROR, "crawler", NULL, "cannot record how a crawler ended: %s", err.text);
    lake_close(&l);
    scheduler *timer = r->scheduler;
    forget_run(r);
    scheduler_set_alarm(timer, clock_now() + (ok ? 0 : RETRY_PAUSE));
}

bool crawler_begin_run(server *s, const lake *l, const char *name, error *err) {
    run_in_progress *r = NEW(run_in_progress);
    *r = (run_in_progress){.name = text_copy(name),
                           .lake_folder = text_copy(l->folder),
                           .scheduler = s->scheduler,
                           .requested = clock_now()};
    char *sql = crawler_statement(name);
    /* The lock keeps the job's end from coming before it is listed. */
    pthread_mutex_lock(&runs_lock);
    r->next = runs;
    runs = r;
    bool ok = sql_jobs_add(s, &(sql_job){.sql = sql, .may_change = true},
                           (sql_watcher){.on_end = end_run, .context = r}, &r->job, err);
    pthread_mutex_unlock(&runs_lock);
    free(sql);
    if (!ok)
        forget_run(r);
    return ok;
}

static bool start_if_due(server *s, lake *l, const char *name, error *err) {
    json_t *crawler;
    /* Its end sets the alarm. */
    if (crawler_running_job(name))
        return true;
    if (!catalog_get_crawler(l->catalog, name, &crawler, err))
        return false;
    int64_t next = crawler_next_run(crawler);
    json_decref(crawler);
    if (next <= clock_now())
        return crawler_begin_run(s, l, name, err);
    scheduler_set_alarm(s->scheduler, next);
    return true;
}

static bool add_name(void *names, const char *name) {
    json_array_append_new(names, json_string(name));
    return true;
}

void crawlers_start_due(server *s, lake *l, http_request *r, void *context) {
    (void)r, (void)context;
    json_t *names = json_array();
    error err;
    bool ok = catalog_visit_crawlers(l->catalog, "", add_name, names, &err);
    for (size_t i = 0; i < json_array_size(names); i++)
        ok &= start_if_due(s, l, json_string_value(json_array_get(names, i)), &err);
    if (!ok) {
        event_log(LEVEL_WARNING, "crawler", NULL, "cannot start a crawler yet: %s", err.text);
        scheduler_set_alarm(s->scheduler, clock_now() + RETRY_PAUSE);
    }
    json_decref(names);
}
