#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "cli/report.h"
#include "table/health.h"
#include "json/escape.h"

typedef struct {
    bool json, check;
} status_settings;

static const option own_options[] = {
    {"json", NULL, "Print JSON, for programs", option_flag,
     .offset = offsetof(status_settings, json)},
    {"check", NULL,
     "Fail if weir.yaml is wrong, or if a table's files are missing, or cannot be delivered",
     option_flag, .offset = offsetof(status_settings, check)},
    {0},
};

typedef struct {
    table_name *names;
    table_health *health;
    size_t count;
} lake_tables;

static void add_json_text(buf *out, const char *before, const char *text) {
    buf_add_text(out, before);
    if (text)
        json_add_string(out, span_of(text));
    else
        buf_add_text(out, "null");
}

static void print_json(const lake *l, const lake_tables *all, buf *out) {
    add_json_text(out, "{\"lake\":", l->folder);
    buf_add_text(out, ",\"tables\":[");
    for (size_t i = 0; i < all->count; i++) {
        const table_health *h = &all->health[i];
        const table_totals *t = &h->totals;
        add_json_text(out, i ? ",{\"database\":" : "{\"database\":", all->names[i].database);
        add_json_text(out, ",\"name\":", all->names[i].table);
        buf_printf(out,
                   ",\"rows\":%" PRIu64 ",\"files\":%" PRIu64 ",\"partitions\":%" PRIu64
                   ",\"bytes\":%" PRIu64 ",\"rejects\":%" PRIu64 ",\"undelivered_files\":%" PRIu64,
                   t->rows, t->files, t->partitions, t->bytes, t->rejects, t->undelivered_files);
        add_json_text(out, ",\"location\":", h->location);
        add_json_text(out, ",\"problem\":", h->problem.code ? h->problem.text : NULL);
        buf_add_byte(out, '}');
    }
    buf_add_text(out, "]}\n");
}

enum { FIGURES = 6 };
static const char *const headings[FIGURES] = {"ROWS", "FILES",   "PARTITIONS",
                                              "SIZE", "REJECTS", "UNDELIVERED"};

static unit_text figure(const table_totals *t, size_t index) {
    const unit_text all[FIGURES] = {count_text(t->rows),       count_text(t->files),
                                    count_text(t->partitions), size_text(t->bytes),
                                    count_text(t->rejects),    count_text(t->undelivered_files)};
    return all[index];
}

static void print_table(const lake *l, const lake_tables *all, buf *out) {
    if (!all->count) {
        buf_printf(out, "No tables in %s\n", l->folder);
        return;
    }
    size_t name_width = strlen("TABLE"), widths[FIGURES];
    for (size_t i = 0; i < all->count; i++)
        name_width = MAX(name_width, strlen(all->names[i].text));
    buf_printf(out, "%-*s", (int)name_width, "TABLE");
    for (size_t f = 0; f < FIGURES; f++) {
        widths[f] = strlen(headings[f]);
        for (size_t i = 0; i < all->count; i++)
            widths[f] = MAX(widths[f], strlen(figure(&all->health[i].totals, f).text));
        buf_printf(out, "  %*s", (int)widths[f], headings[f]);
    }
    buf_add_text(out, "  LOCATION\n");
    for (size_t i = 0; i < all->count; i++) {
        buf_printf(out, "%-*s", (int)name_width, all->names[i].text);
        for (size_t f = 0; f < FIGURES; f++)
            buf_printf(out, "  %*s", (int)widths[f], figure(&all->health[i].totals, f).text);
        buf_printf(out, "  %s\n", all->health[i].location);
    }
}

static bool run(invocation *call, error *err) {
    const status_settings *settings = call->settings;
    if (call->argument_count)
        return fail(err, ERR_USAGE, "status takes no arguments; --lake names the lake");
    config declared = {0};
    if (settings->check && !config_load(call->config_path, CONFIG_WHOLE, &declared, err))
        return false;
    lake l;
    lake_tables all = {0};
    buf text = {0};
    bool ok = lake_open(&l, call->lake, LAKE_EXISTING, err) &&
              catalog_list_tables(l.catalog, &all.names, &all.count, err);
    all.health = NEW_ARRAY(table_health, all.count);
    for (size_t i = 0; ok && i < all.count; i++)
        ok = table_examine(&l, &all.names[i], settings->check, &all.health[i], err);
    if (ok)
        (settings->json ? print_json : print_table)(&l, &all, &text);
    ok = ok && print_text(buf_span(&text), err);
    for (size_t i = 0; i < all.count; i++) {
        if (all.health[i].problem.code) {
            report("Table %s: %s", all.names[i].text, all.health[i].problem.text);
            call->status = settings->check ? EXIT_FAILED : EXIT_DONE;
        }
        free(all.health[i].location);
    }
    ok = ok && config_check(&l, &declared, err);
    config_free(&declared);
    buf_free(&text);
    free(all.health);
    free(all.names);
    lake_close(&l);
    return ok;
}

const command command_status = {
    .name = "status",
    .usage = "[--json] [--check]",
    .summary = "Show the lake's tables",
    .description = "Lists the tables with their rows, files, partitions, size, rejected records "
                   "and location. Undelivered files are committed, and weir's queries see them, "
                   "but they are not yet in the table's folder.",
    .examples =
        {
            {"What is in the lake", "weir status"},
            {"Rows by table, for a script", "weir status --json | jq '.tables[] | [.name, .rows]'"},
            {"From monitoring", "weir status --check --lake /data/lake"},
        },
    .groups = {{own_options, 0}},
    .settings_size = sizeof(status_settings),
    .run = run,
};
