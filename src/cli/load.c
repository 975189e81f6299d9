#include "job/load.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cli/report.h"
#include "job/output_format.h"

typedef struct {
    const char *location;
    bool force;
    conversion_settings conversion;
} load_settings;

static const option own_options[] = {
    {"location", "FOLDER", "Where a new table's files live. Default: in the lake", option_text,
     .offset = offsetof(load_settings, location)},
    {"force", NULL, "Load even what has been loaded before", option_flag,
     .offset = offsetof(load_settings, force)},
    {0},
};

static void say_waiting(const char *table) {
    report("Waiting for another load into %s", table);
}

/* A folder of logs may have the lake inside it, as `.` has by default. */
static void leave_out_lake(input_list *inputs, const lake *l, const invocation *call) {
    for (size_t i = 1; i < call->argument_count; i++) {
        char *named = realpath(call->arguments[i], NULL);
        bool is_meant = named && path_is_within(named, l->folder);
        free(named);
        if (is_meant)
            return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        char *path = realpath(inputs->items[i].path, NULL);
        if (path && path_is_within(path, l->folder))
            free(inputs->items[i].path);
        else
            inputs->items[kept++] = inputs->items[i];
        free(path);
    }
    inputs->count = kept;
}

static bool load_and_report(lake *l, const load_request *request, invocation *call, error *err) {
    double started = clock_seconds();
    load_result result = {0};
    const convert_result *converted = &result.converted;
    bool ok = load_run(l, request, &result, err);
    if (ok) {
        if (converted->records || converted->rejects)
            report_summary(converted, request->table.text, result.rejects_path, started);
        else if (result.has_table)
            report("No new records for %s", request->table.text);
        else
            report("No records and no --schema, so table %s was not created", request->table.text);
        report_lines(buf_span(&result.notes));
        call->status = conversion_status(&request->given->options, converted);
    } else if (err->code == ERR_INPUT) {
        report_first_rejects(converted);
    }
    load_result_free(&result);
    return ok;
}

static bool run(invocation *call, error *err) {
    const load_settings *settings = call->settings;
    if (call->argument_count < 2)
        return fail(err, ERR_USAGE,
                    "name a table and then an input, as in: weir load events logs/");
    conversion_settings flags = settings->conversion;
    conversion c = {0};
    input_list inputs = {0};
    lake l = {0};
    load_request request = {.location = settings->location,
                            .given = &c,
                            .inputs = &inputs,
                            .force = settings->force,
                            .on_wait = say_waiting};
    bool ok = table_name_parse(call->arguments[0], &request.table, err) &&
              config_complete_load(call->config, &request.table, &request.location, &flags, err) &&
              conversion_open(&flags, &c, err) &&
              inputs_list(call->arguments + 1, call->argument_count - 1, &inputs, err) &&
              lake_open(&l, call->lake, LAKE_CREATE, err) && lake_remember_buckets(&l, err);
    if (ok) {
        leave_out_lake(&inputs, &l, call);
        progress_attach(&c.options);
        ok = load_and_report(&l, &request, call, err);
    }
    lake_close(&l);
    inputs_free(&inputs);
    conversion_close(&c);
    return ok;
}

const command command_load = {
    .name = "load",
    .usage = "[DB.]TABLE INPUT...",
    .summary = "Add JSON files to a table, all or nothing",
    .description =
        "Converts JSON records into a table of the lake, which the first load creates. INPUT is a "
        "file, a folder, a glob or - for standard input: plain, gzip or zstd.\n"
        "A load happens whole or not at all. Later loads take the schema, shape, partitions, zone "
        "and "
        "format from the table, and an inferred schema grows as new fields appear.\n"
        "What is already loaded from a file is skipped, even after the file has grown or been "
        "rotated. --overwrite skips nothing, and replaces the partitions that the input has rows "
        "for.",
    .examples =
        {
            {"Create a table with a folder for each day",
             "weir load events logs/ --partition-time ts:day"},
            {"Later, add only what is new", "weir load events logs/"},
            {"Replace one day", "weir load events fixed/2024-03-28.json --overwrite"},
            {"A declared schema, with the files outside the lake",
             "weir load web.clicks 'clicks/*.gz' --schema clicks.schema --location /data/clicks"},
        },
    .groups = {{own_options, 0},
               {table_format_options, offsetof(load_settings, conversion.format)},
               {csv_options, offsetof(load_settings, conversion.format)},
               {schema_options, offsetof(load_settings, conversion)},
               {shaping_options, offsetof(load_settings, conversion)},
               {writing_options, offsetof(load_settings, conversion)},
               {querying_options, offsetof(load_settings, conversion)},
               {resource_options, offsetof(load_settings, conversion)}},
    .settings_size = sizeof(load_settings),
    .run = run,
};
