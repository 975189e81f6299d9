#include "job/upkeep/jobs.h"

#include "base/calendar.h"
#include "base/memory.h"

bool upkeep_read_map(config_reader *r, const yaml_node *map, map_form own,
                     upkeep_settings *settings) {
    static const option of_table[] = {
        {"schedule", "SCHEDULE", NULL, option_text, offsetof(upkeep_settings, schedule)}, {0}};
    static const option of_job[] = {
        {"table", "TABLE", NULL, option_table, offsetof(upkeep_settings, table)}, {0}};
    key_group *unused = own.groups;
    while (unused->table)
        unused++;
    *unused = (key_group){settings->is_of_table ? of_table : of_job, settings};
    if (!config_read_map(r, map, &own))
        return false;
    if (*settings->table.text)
        return true;
    fail(r->err, ERR_INPUT, "%s needs a table", own.what);
    return yaml_locate(r->path, map->line, r->err);
}

bool upkeep_open(const job_call *call, lake *l, bool *exists, error *err) {
    const upkeep_settings *s = call->settings;
    table_def t = {0};
    *exists =
        (call->is_dry_run ? lake_connect : lake_open)(l, call->lake_folder, LAKE_EXISTING, err) &&
        catalog_get_table(l->catalog, &s->table, &t, err);
    table_def_free(&t);
    return *exists || (s->is_of_table && err->code == ERR_NOT_FOUND);
}

bool upkeep_check_delivery(const error *undelivered, job_outcome *out, error *err) {
    if (undelivered->code == ERR_CONFLICT)
        job_outcome_note(out, "The old files will go when a query that reads them has ended");
    return !undelivered->code || undelivered->code == ERR_CONFLICT ||
           fail(err, ERR_IO,
                "queries no longer see the old files, but the table's folder is not "
                "up to date: %s",
                undelivered->text);
}

const upkeep_settings *upkeep_of(const config_job *job) {
    return job->kind == &retain_job || job->kind == &compact_job ? job->settings : NULL;
}

/* A period that has a start in the past is due as soon as a server sees it. */
static bool set_timing(config_job *job, const config_table *t, error *err) {
    const upkeep_settings *s = job->settings;
    timing *when = &job->timing;
    job->has_schedule = true;
    job->schedule_text = s->schedule;
    job->timezone_text = t->settings.timezone;
    when->schedule.period = (int64_t)s->default_period;
    if (s->schedule && !schedule_parse(s->schedule, &when->schedule, err))
        return wrap(err, "schedule");
    when->start = when->schedule.period * MICROS_PER_SECOND;
    return !t->settings.timezone || zone_open(t->settings.timezone, &when->timezone, err);
}

static bool add_job(config_reader *r, const yaml_node *item, const job_kind *kind,
                    const table_name *table, config *c) {
    upkeep_settings *s = arena_allocate(r->memory, kind->settings_size);
    *s = (upkeep_settings){*table, .is_of_table = true};
    char *name = text_format("%s.%s", kind->name, table->text);
    config_job *job = PUSH(c->jobs, c->job_count);
    *job = (config_job){arena_text(r->memory, span_of(name)), item->line, kind, s,
                        .limit_seconds = DEFAULT_JOB_SECONDS};
    free(name);
    if (!kind->read(r, item, s))
        return false;
    if (!s->default_period) { /* it is turned off */
        job_free(&c->jobs[--c->job_count]);
        return true;
    }
    if ((strlen(job->name) <= MAX_JOB_NAME_BYTES ||
         fail(r->err, ERR_INPUT,
              "the table's name is too long for a job's: declare one in jobs")) &&
        set_timing(job, config_find_table(c, table), r->err))
        return true;
    wrap(r->err, "%s", kind->name);
    return yaml_locate(r->path, item->line, r->err);
}

bool upkeep_read_key(config_reader *r, const yaml_node *item, const table_name *table, config *c) {
    if (strcmp(item->key, "retain") == 0)
        return add_job(r, item, &retain_job, table, c);
    return strcmp(item->key, "compact") != 0 || add_job(r, item, &compact_job, table, c);
}

static bool is_for(const config_job *job, const table_name *table) {
    const upkeep_settings *s = upkeep_of(job);
    return s && strcmp(s->table.text, table->text) == 0;
}

/* An import or a query gives its own folders to a table that has never had a file. */
static bool may_be_settled_later(const config *c, const table_def *t) {
    bool has_writer = false;
    for (const config_job *job = c->jobs; job < c->jobs + c->job_count; job++)
        has_writer |=
            job->kind && job->kind->settles && job->kind->settles(job->settings, &t->name);
    return has_writer && !t->version;
}

bool upkeep_check_table(const config *c, const table_def *t, error *err) {
    for (const config_job *job = c->jobs; job < c->jobs + c->job_count; job++) {
        if (!is_for(job, &t->name) || may_be_settled_later(c, t))
            continue;
        if (!(job->kind == &retain_job ? retention_check(retention_of(job), t, err)
                                       : compact_job_check(job, t, err)))
            return wrap(err, "%s", job->kind->name);
    }
    return true;
}

const retention *config_find_retention(const config *c, const table_name *table) {
    for (const config_job *job = c->jobs; job < c->jobs + c->job_count; job++)
        if (job->kind == &retain_job && is_for(job, table))
            return retention_of(job);
    return NULL;
}
