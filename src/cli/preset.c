#include "job/preset.h"
#include "cli/report.h"

static bool list_presets(error *err) {
    buf text = {0};
    for (const preset *p = builtin_presets; p->name; p++) {
        const char *summary = p->text + strspn(p->text, "# ");
        buf_printf(&text, "%-10s %.*s\n", p->name, (int)strcspn(summary, "\n"), summary);
    }
    bool ok = print_text(buf_span(&text), err);
    buf_free(&text);
    return ok;
}

static bool run(invocation *call, error *err) {
    if (!call->argument_count)
        return list_presets(err);
    if (call->argument_count > 1)
        return fail(err, ERR_USAGE, "name one preset, or none to list them");
    const preset *p = preset_find(call->arguments[0]);
    return p ? print_text(span_of(p->text), err) : preset_refuse_name(call->arguments[0], err);
}

const command command_preset = {
    .name = "preset",
    .usage = "[NAME]",
    .summary = "List the presets, or print one",
    .description = "A preset is a set of options for a known kind of input, written as YAML. "
                   "--preset takes its name, or a file that you have printed and edited.",
    .examples =
        {
            {"A copy to edit", "weir preset ga4 > shop.yaml"},
            {"Use the copy", "weir convert export/ -o events.parquet --preset shop.yaml"},
        },
    .run = run,
};
