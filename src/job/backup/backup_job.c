/* backup_job.c: `weir backup` as a job. */
#include "job/backup/backup.h"
#include "job/timetable/kind.h"

static const option options[] = {
    {"to", "URL", NULL, option_text, offsetof(backup_settings, to)},
    {0},
};

static bool read_settings(config_reader *r, const yaml_node *map, void *settings) {
    backup_settings *s = settings;
    map_form form = {"a backup", {{options, s}, {backup_options, s}}};
    return config_read_map(r, map, &form) &&
           (s->to || fail(r->err, ERR_INPUT, "a backup needs to, the URL of its place") ||
            config_locate(r->path, map->line, r->err));
}

static bool run(const job_call *call, job_outcome *out, error *err) {
    lake l = {0};
    bool ok = call->is_dry_run || (lake_open(&l, call->lake_folder, LAKE_EXISTING, err) &&
                                   backup_run(&l, call->settings, &out->bytes, &out->notes, err));
    lake_close(&l);
    return ok;
}

/* A lake never settles, and nothing in it is late. */
static bool mark(const job_call *call, uint64_t *out, error *err) {
    (void)call;
    (void)err;
    *out = 1;
    return true;
}

const job_kind backup_job = {
    .name = "backup",
    .settings_size = sizeof(backup_settings),
    .read = read_settings,
    .run = run,
    .mark = mark,
};
