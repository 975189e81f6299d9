/* crawl_job.c: `weir crawl` as a job. */
#include "base/memory.h"
#include "job/crawl/crawl.h"
#include "job/timetable/kind.h"

typedef struct {
    table_name table;
    const char *location, *raw;
    text_list exclude;
    conversion_settings resources;
} crawl_settings;

static const option options[] = {
    {"table", "TABLE", NULL, option_table, offsetof(crawl_settings, table)},
    {"location", "FOLDER", NULL, option_text, offsetof(crawl_settings, location)},
    {"raw", "NAME", NULL, option_text, offsetof(crawl_settings, raw)},
    {"exclude", "GLOB", NULL, option_list, offsetof(crawl_settings, exclude)},
    {0},
};

static bool read_settings(config_reader *r, const yaml_node *map, void *settings) {
    crawl_settings *s = settings;
    map_form form = {"a crawl", {{options, s}, {resource_options, &s->resources}}};
    if (!config_read_map(r, map, &form))
        return false;
    if (*s->table.text)
        return true;
    fail(r->err, ERR_INPUT, "a crawl needs a table");
    return yaml_locate(r->path, map->line, r->err);
}

static void release(void *settings) {
    options_free(options, settings);
}

static bool crawl(const job_call *call, bool only_looks, crawl_result *result, error *err) {
    const crawl_settings *s = call->settings;
    conversion c = {0};
    lake l = {0};
    crawl_request request = {.table = s->table,
                             .location = s->location,
                             .raw = s->raw,
                             .names_times = true,
                             .only_looks = only_looks,
                             .exclusions = s->exclude.items,
                             .exclusion_count = s->exclude.count,
                             .options = &c.options};
    bool ok = conversion_open(&s->resources, &c, err) &&
              lake_open(&l, call->lake_folder, LAKE_CREATE, err) &&
              crawl_run(&(definer){&l}, &request, result, err);
    lake_close(&l);
    conversion_close(&c);
    return ok;
}

static bool run(const job_call *call, job_outcome *out, error *err) {
    crawl_result result = {0};
    bool ok = crawl(call, call->is_dry_run, &result, err);
    out->bytes = result.bytes_read;
    out->notes = result.notes;
    return ok;
}

static bool mark(const job_call *call, uint64_t *out, error *err) {
    crawl_result result = {0};
    bool ok = crawl(call, true, &result, err);
    *out = result.mark;
    buf_free(&result.notes);
    return ok;
}

const job_kind crawl_job = {
    .name = "crawl",
    .settings_size = sizeof(crawl_settings),
    .read = read_settings,
    .release = release,
    .run = run,
    .mark = mark,
};
