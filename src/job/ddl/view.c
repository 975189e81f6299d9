/* CREATE VIEW. */
#include "base/memory.h"
#include "job/ddl/job.h"
#include "query/view_text.h"
#include "table/glue_table.h"

static void lower_names(field *columns) {
    for (size_t i = 0; i < columns->child_count; i++)
        for (char *c = columns->children[i].name; *c; c++)
            *c = (char)ascii_lower((uint8_t)*c);
}

/* Its text as it will be stored, which is how it has to be checked: see stored_views.h. */
bool ddl_describe_view(ddl_job *job, error *err) {
    ddl_statement *s = &job->statement;
    batch_source *rows = ddl_start_query(job, err);
    field columns = {0};
    bool ok = rows && ddl_name_columns(job, rows->schema, &columns, err);
    job->queries->finish(job->queries->context);
    lower_names(&columns);
    if (ok) {
        const session_options *given = &job->options->session;
        s->input = view_text_input(&s->name, s->query, given->dialect,
                                   given->database ? given->database : DEFAULT_DATABASE, &columns);
        ok = s->input || fail(err, ERR_INPUT, "a view's text must be UTF-8");
    }
    if (ok)
        json_object_set_new(json_object_get(s->input, "StorageDescriptor"), "Columns",
                            glue_describe_columns(&columns));
    field_free(&columns);
    return ok;
}
