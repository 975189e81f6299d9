/* Glue's calls on crawlers. */
#include "catalog/crawlers.h"
#include "base/calendar.h"
#include "base/clock.h"
#include "base/members.h"
#include "job/crawl/crawler.h"
#include "server/aws/glue/call.h"
#include "server/aws/glue/crawler_runs.h"
#include "server/scheduler.h"
#include "server/sql_jobs.h"
#include "server/state.h"

enum { MAX_CRAWLERS = 100 };

static bool get_named(aws_call *call, const char **name, json_t **crawler) {
    *crawler = NULL;
    return glue_get_text(call, "Name", name) &&
           catalog_get_crawler(call->lake->catalog, *name, crawler, &call->err);
}

static bool check_idle(aws_call *call, const char *name) {
    return !crawler_running_job(name) ||
           aws_fail(call, "CrawlerRunningException", "the crawler %s is running", name);
}

/* `stored` is what the input changes, or an empty object. */
static bool store_crawler(aws_call *call, json_t *stored) {
    static const char *const kept_by_weir[] = {"CreationTime", "LastUpdated", "Version",
                                               "LastCrawl", NEXT_RUN};
    json_t *given = json_copy(stored), *now = json_integer(clock_now() / MICROS_PER_SECOND);
    for (size_t i = 0; i < COUNT(kept_by_weir); i++)
        json_object_del(given, kept_by_weir[i]);
    json_object_update(given, call->input);
    bool ok = crawler_check(given, &call->err);
    bool is_rescheduled =
        strcmp(member_text(stored, "Schedule"), member_text(given, "Schedule")) != 0;
    json_object_update_new(stored, given);
    if (is_rescheduled)
        crawler_plan_next_run(stored, clock_now());
    scheduler_set_alarm(call->server->scheduler, crawler_next_run(stored));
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

static bool change_crawler(aws_call *call, bool may_be_running) {
    const char *name;
    json_t *stored = NULL;
    bool ok = glue_begin_write(call) && get_named(call, &name, &stored) &&
              (may_be_running || check_idle(call, name)) && store_crawler(call, stored);
    json_decref(stored);
    return glue_end(call, ok);
}

static bool update_crawler(aws_call *call) {
    return change_crawler(call, false);
}

static bool delete_crawler(aws_call *call) {
    const char *name;
    json_t *stored = NULL;
    bool ok = glue_begin_write(call) && get_named(call, &name, &stored) && check_idle(call, name) &&
              catalog_set_crawler(call->lake->catalog, name, NULL, &call->err);
    json_decref(stored);
    return glue_end(call, ok);
}

static bool update_crawler_schedule(aws_call *call) {
    json_t *input = call->input, *text = json_object_get(input, "Schedule");
    const char *name;
    if (!glue_get_text(call, "CrawlerName", &name))
        return false;
    json_object_set_new(input, "Name", json_string(name));
    json_object_del(input, "CrawlerName");
    if (!text)
        json_object_set_new(input, "Schedule", json_string(""));
    return change_crawler(call, true);
}

static bool switch_schedule(aws_call *call, bool is_on) {
    const char *name;
    json_t *stored = NULL;
    bool ok = glue_begin_write(call) && glue_get_text(call, "CrawlerName", &name) &&
              catalog_get_crawler(call->lake->catalog, name, &stored, &call->err);
    bool was_on = json_object_get(stored, NEXT_RUN);
    if (ok && is_on && !*member_text(stored, "Schedule"))
        ok = aws_fail(call, "NoScheduleException", "the crawler %s has no schedule", name);
    else if (ok && is_on == was_on)
        ok = aws_fail(call, is_on ? "SchedulerRunningException" : "SchedulerNotRunningException",
                      "the schedule of %s is already %s", name, is_on ? "on" : "off");
    else if (ok && is_on)
        crawler_plan_next_run(stored, clock_now());
    else if (ok)
        json_object_del(stored, NEXT_RUN);
    ok = ok && catalog_set_crawler(call->lake->catalog, name, stored, &call->err);
    scheduler_set_alarm(call->server->scheduler, crawler_next_run(stored));
    json_decref(stored);
    return glue_end(call, ok);
}

static bool start_crawler_schedule(aws_call *call) {
    return switch_schedule(call, true);
}

static bool stop_crawler_schedule(aws_call *call) {
    return switch_schedule(call, false);
}

static bool start_crawler(aws_call *call) {
    const char *name;
    json_t *stored = NULL;
    bool ok = glue_begin_read(call) && get_named(call, &name, &stored) && check_idle(call, name);
    json_decref(stored);
    if (!glue_end(call, ok))
        return false;
    return crawler_begin_run(call->server, call->lake, name, &call->err) ||
           aws_fail(call, "ResourceNumberLimitExceededException", "%s", call->err.text);
}

static bool stop_crawler(aws_call *call) {
    const char *name;
    json_t *stored = NULL;
    bool ok = glue_begin_read(call) && get_named(call, &name, &stored);
    json_decref(stored);
    uint64_t job = ok ? crawler_note_stop(name) : 0;
    if (job)
        sql_jobs_cancel(call->server, job);
    return glue_end(call, ok && (job || aws_fail(call, "CrawlerNotRunningException",
                                                 "the crawler %s is not running", name)));
}

/* The state is read first, so that READY is never shown beside the outcome of an earlier run. */
static bool describe(aws_call *call, const char *name, json_t **out) {
    bool is_running = crawler_running_job(name);
    if (!catalog_get_crawler(call->lake->catalog, name, out, &call->err))
        return false;
    json_object_set_new(*out, "State", json_string(is_running ? "RUNNING" : "READY"));
    json_object_del(*out, "Tags");
    const char *text = member_text(*out, "Schedule");
    if (*text)
        json_object_set_new(
            *out, "Schedule",
            json_pack("{ss ss}", "ScheduleExpression", text, "State",
                      json_object_get(*out, NEXT_RUN) ? "SCHEDULED" : "NOT_SCHEDULED"));
    else
        json_object_del(*out, "Schedule");
    json_object_del(*out, NEXT_RUN);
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

/* Whether it has all the call's Tags. */
static bool check_tagged(aws_call *call, const char *name, bool *out) {
    json_t *wanted = json_object_get(call->input, "Tags"), *crawler = NULL, *value;
    bool ok = !json_object_size(wanted) ||
              catalog_get_crawler(call->lake->catalog, name, &crawler, &call->err);
    const char *key;
    *out = ok;
    json_object_foreach(wanted, key, value) {
        *out &= json_equal(value, json_object_get(json_object_get(crawler, "Tags"), key));
    }
    json_decref(crawler);
    return ok;
}

typedef struct {
    aws_call *call;
    bool names_only, has_failed;
    glue_page page;
} listing;

static bool add_if_wanted(void *context, const char *name) {
    listing *l = context;
    bool is_wanted;
    l->has_failed = !check_tagged(l->call, name, &is_wanted);
    if (!is_wanted)
        return !l->has_failed;
    if (!glue_page_has_room(l->call, &l->page, name))
        return false;
    json_t *entry = l->names_only ? json_string(name) : NULL;
    l->has_failed = !entry && !describe(l->call, name, &entry);
    if (!l->has_failed)
        json_array_append_new(l->page.items, entry);
    return !l->has_failed;
}

static bool list(aws_call *call, const char *member, bool names_only) {
    listing l = {call, names_only};
    return glue_end(call, glue_begin_read(call) &&
                              glue_page_open(call, member, MAX_CRAWLERS, &l.page) &&
                              catalog_visit_crawlers(call->lake->catalog, l.page.from,
                                                     add_if_wanted, &l, &call->err) &&
                              !l.has_failed);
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
    {"UpdateCrawlerSchedule", MAY_ADMINISTER, update_crawler_schedule},
    {"StartCrawlerSchedule", MAY_ADMINISTER, start_crawler_schedule},
    {"StopCrawlerSchedule", MAY_ADMINISTER, stop_crawler_schedule},
    {"GetCrawler", MAY_READ, get_crawler},
    {"GetCrawlers", MAY_READ, get_crawlers},
    {"ListCrawlers", MAY_READ, list_crawlers},
    {"BatchGetCrawlers", MAY_READ, batch_get_crawlers},
    {0},
};
