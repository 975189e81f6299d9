#include "cli/report.h"
#include "job/ddl/definition_text.h"
#include "query/view_text.h"

static bool write_ddl(const lake *l, const table_def *t, buf *out, error *err) {
    bool ok = definition_add_create(l, t, out, err);
    /* A view's query may end in a comment. */
    buf_add_text(out, table_is_view(t) ? "\n;\n" : ";\n");
    return ok && definition_add_partitions(l, t, out, err);
}

static const char *const kinds[] = {"ddl"};
static bool (*const writers[COUNT(kinds)])(const lake *, const table_def *, buf *,
                                           error *) = {write_ddl};

static bool run(invocation *call, error *err) {
    if (call->argument_count != 2)
        return fail(err, ERR_USAGE, "say what to export and of which table: weir export ddl TABLE");
    size_t kind;
    table_name name;
    lake l = {0};
    table_def t = {0};
    buf text = {0};
    bool ok = option_choose(call->arguments[0], kinds, COUNT(kinds), &kind, err) &&
              table_name_parse(call->arguments[1], &name, err) &&
              lake_open(&l, call->lake, LAKE_EXISTING, err) &&
              catalog_get_table(l.catalog, &name, &t, err) && writers[kind](&l, &t, &text, err) &&
              print_text(buf_span(&text), err);
    buf_free(&text);
    table_def_free(&t);
    lake_close(&l);
    return ok;
}

const command command_export = {
    .name = "export",
    .usage = "ddl TABLE",
    .summary = "Print a table's definition for another engine",
    .description = "`ddl` prints CREATE EXTERNAL TABLE over the table's files, and the statements "
                   "that register its partitions, in the syntax of Athena, Hive and Spark.",
    .examples = {{"For Athena", "weir export ddl events > events.sql"}},
    .run = run,
};
