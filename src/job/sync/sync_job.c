/* sync_job.c: `weir sync` as a job. */
#include "job/sync/sync.h"
#include "job/timetable/kind.h"

static const option options[] = {
    {"from", "FOLDER", NULL, option_text, offsetof(sync_settings, from)},
    {"to", "FOLDER", NULL, option_text, offsetof(sync_settings, to)},
    {0},
};

static bool read_settings(config_reader *r, const yaml_node *map, void *settings) {
    sync_settings *s = settings;
    map_form form = {"a sync", {{options, s}, {sync_options, s}, {watch_options, &s->watch}}};
    if (!config_read_map(r, map, &form))
        return false;
    return (((s->from && s->to) || fail(r->err, ERR_INPUT, "a sync needs from and to")) &&
            (sync_check(s, r->err) || r->err->code != ERR_USAGE)) ||
           config_locate(r->path, map->line, r->err);
}

static const watch_settings *watching(const void *settings) {
    return &((const sync_settings *)settings)->watch;
}

static void say(void *context, const char *line) {
    job_outcome_note(context, line);
}

static sync_request request_for(const job_call *call, job_outcome *out) {
    return (sync_request){.settings = call->settings,
                          .default_timezone = call->timezone,
                          .is_dry_run = call->is_dry_run,
                          .has_range = call->has_range,
                          .from = call->from,
                          .to = call->to,
                          .say = say,
                          .context = out};
}

static bool run(const job_call *call, job_outcome *out, error *err) {
    sync_request request = request_for(call, out);
    sync_result result;
    bool ok = sync_run(&request, &result, err);
    out->bytes = result.bytes;
    out->rejects = result.refused;
    if (result.copied)
        sync_summary(&request, &result, &out->notes);
    return ok;
}

static bool mark(const job_call *call, uint64_t *out, error *err) {
    job_outcome unheard = {0};
    sync_request request = request_for(call, &unheard);
    bool ok = sync_mark(&request, out, err);
    buf_free(&unheard.notes);
    return ok;
}

const job_kind sync_job = {
    .name = "sync",
    .settings_size = sizeof(sync_settings),
    .read = read_settings,
    .watching = watching,
    .run = run,
    .mark = mark,
};
