#include "base/stage.h"
#include "cli/report.h"
#include "job/conversion_options.h"
#include "job/intake.h"
#include "schema/text.h"

static bool print_schema(const field *schema, error *err) {
    buf text = {0};
    schema_print(schema, &text);
    bool ok = print_text(buf_span(&text), err);
    buf_free(&text);
    return ok;
}

static bool print_inferred(input_list *inputs, convert_options *options, error *err) {
    progress_attach(options);
    convert_result result = {0};
    intake in;
    bool ok = intake_open(&in, inputs, options, temporary_folder(), err) &&
              intake_infer(&in, &result, err) && print_schema(&result.schema, err);
    intake_close(&in);
    if (ok && !result.schema.child_count)
        report("The input has no fields.");
    report_notes(&result);
    convert_result_free(&result);
    return ok;
}

static bool run(invocation *call, error *err) {
    const conversion_settings *settings = call->settings;
    bool infers =
        call->argument_count || !(settings->schema || settings->preset) || settings->evolve;
    if (infers && !call->argument_count)
        return fail(err, ERR_USAGE, "name an input: a file, a folder, a glob, or - for stdin");
    conversion c = {0};
    input_list inputs = {0};
    bool ok = conversion_open(settings, &c, err) &&
              (!call->argument_count ||
               inputs_list(call->arguments, call->argument_count, &inputs, err)) &&
              (infers ? print_inferred(&inputs, &c.options, err) : print_schema(&c.schema, err));
    inputs_free(&inputs);
    conversion_close(&c);
    return ok;
}

const command command_schema = {
    .name = "schema",
    .usage = "INPUT...",
    .summary = "Print the schema of JSON or Parquet files",
    .description = "Infers the columns from all of the input, and prints them as Hive text. Given "
                   "back as --schema, it gives the same result.\n"
                   "With --schema it prints that schema, and needs no input; with --evolve as "
                   "well, the input's new fields are added.",
    .examples =
        {
            {"Keep a schema, to edit and declare", "weir schema logs/ > events.schema"},
            {"A BigQuery schema as Hive text", "weir schema --schema table.json"},
            {"GA4's columns, and what an export adds", "weir schema day.gz --schema ga4 --evolve"},
        },
    .groups = {{schema_options, 0}, {shaping_options, 0}, {resource_options, 0}},
    .settings_size = sizeof(conversion_settings),
    .run = run,
};
