/* SHOW and DESCRIBE. The columns have the names that Athena gives them. */
#include "base/members.h"
#include "base/memory.h"
#include "base/name_pattern.h"
#include "catalog/databases.h"
#include "catalog/partitions.h"
#include "job/ddl/definition_text.h"
#include "job/ddl/job.h"
#include "job/ddl/text_rows.h"
#include "query/view_text.h"
#include "table/glue_table.h"

#define ROW(...) ((const char *[]){__VA_ARGS__, NULL})

static void add_if_matching(ddl_job *job, const char *name) {
    const char *pattern = json_string_value(job->statement.input);
    if (!pattern || name_matches(pattern, name))
        text_rows_add(job->out->rows, ROW(name));
}

/* The default one is always there. */
static bool show_databases(ddl_job *job, error *err) {
    job->out->rows = text_rows_new(ROW("database_name"));
    for (database_def last = {0}, next;; last = next) {
        next = (database_def){0};
        bool is_found =
            job->lake.catalog && catalog_next_database(job->lake.catalog, last.name, &next, err);
        free(next.glue);
        if (!is_found && job->lake.catalog && err->code != ERR_NOT_FOUND)
            return false;
        if (strcmp(last.name, DEFAULT_DATABASE) < 0 &&
            (!is_found || strcmp(next.name, DEFAULT_DATABASE) > 0))
            add_if_matching(job, DEFAULT_DATABASE);
        if (!is_found)
            return true;
        add_if_matching(job, next.name);
    }
}

static bool show_tables(ddl_job *job, error *err) {
    catalog *c = job->lake.catalog;
    const char *wanted = job->statement.name.database;
    bool wants_views = job->statement.action == DO_SHOW_VIEWS;
    job->out->rows = text_rows_new(ROW(wants_views ? "views" : "tab_name"));
    if (!c)
        return strcmp(wanted, DEFAULT_DATABASE) == 0 ||
               fail(err, ERR_NOT_FOUND, "there is no database %s", wanted);
    table_name *names = NULL;
    size_t count = 0;
    bool ok = catalog_check_database(c, wanted, err) && catalog_list_tables(c, &names, &count, err);
    for (size_t i = 0; ok && i < count; i++) {
        if (strcmp(names[i].database, wanted) != 0)
            continue;
        table_def t = {0};
        if (!wants_views || ((ok = catalog_get_table(c, &names[i], &t, err)) && table_is_view(&t)))
            add_if_matching(job, names[i].table);
        table_def_free(&t);
    }
    free(names);
    return ok;
}

static void add_columns(batch_source *rows, const json_t *columns) {
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *c = json_array_get(columns, i);
        text_rows_add(
            rows, ROW(member_text(c, "Name"), member_text(c, "Type"), member_text(c, "Comment")));
    }
}

/* As a query has them: Glue shows a CSV table of weir's in its files' terms. */
static void add_all_columns(batch_source *rows, const table_def *t, const json_t *input) {
    const json_t *keys = json_object_get(input, "PartitionKeys");
    if (t->glue) {
        add_columns(rows, json_object_get(json_object_get(input, "StorageDescriptor"), "Columns"));
        add_columns(rows, keys);
        return;
    }
    json_t *columns = glue_describe_columns(&t->file_schema);
    for (size_t i = 0; i < json_array_size(keys); i++)
        json_array_insert(columns, json_array_size(columns) - 1, json_array_get(keys, i));
    add_columns(rows, columns);
    json_decref(columns);
}

static void add_heading(batch_source *rows, const char *heading) {
    text_rows_add(rows, ROW("", "", ""));
    text_rows_add(rows, ROW(heading, "", ""));
}

static void add_details(batch_source *rows, const char *heading, json_t *parameters) {
    text_rows_add(rows, ROW(heading, "", ""));
    const char *name;
    json_t *value;
    json_object_foreach(parameters, name, value) {
        text_rows_add(rows, ROW("", name, member_text(parameters, name)));
    }
}

static void describe_fully(batch_source *rows, const table_def *t, const json_t *input) {
    const json_t *storage = json_object_get(input, "StorageDescriptor"),
                 *serde = json_object_get(storage, "SerdeInfo");
    add_heading(rows, "# Detailed Table Information");
    text_rows_add(rows, ROW("Database:", t->name.database, ""));
    text_rows_add(rows, ROW("Location:", member_text(storage, "Location"), ""));
    text_rows_add(rows, ROW("Table Type:", member_text(input, "TableType"), ""));
    add_details(rows, "Table Parameters:", json_object_get(input, "Parameters"));
    add_heading(rows, "# Storage Information");
    text_rows_add(rows, ROW("SerDe Library:", member_text(serde, "SerializationLibrary"), ""));
    text_rows_add(rows, ROW("InputFormat:", member_text(storage, "InputFormat"), ""));
    text_rows_add(rows, ROW("OutputFormat:", member_text(storage, "OutputFormat"), ""));
    add_details(rows, "Storage Desc Params:", json_object_get(serde, "Parameters"));
}

static void describe(ddl_job *job, const table_def *t, const json_t *input) {
    batch_source *rows = job->out->rows = text_rows_new(ROW("col_name", "data_type", "comment"));
    add_all_columns(rows, t, input);
    if (t->partition_keys.child_count) {
        add_heading(rows, "# Partition Information");
        text_rows_add(rows, ROW("# col_name", "data_type", "comment"));
        text_rows_add(rows, ROW("", "", ""));
        add_columns(rows, json_object_get(input, "PartitionKeys"));
    }
    if (job->statement.action == DO_DESCRIBE_FULLY)
        describe_fully(rows, t, input);
}

static bool add_partition(void *rows, const partition_row *p) {
    text_rows_add_lines(rows, (span){(const uint8_t *)p->path, strlen(p->path) - 1});
    return true;
}

static bool show_partitions(ddl_job *job, const table_def *t, error *err) {
    if (!t->partition_keys.child_count)
        return fail(err, ERR_INPUT, "%s is not a partitioned table", t->name.text);
    job->out->rows = text_rows_new(ROW("partition"));
    return catalog_visit_partitions(job->lake.catalog, t->id, "", add_partition, job->out->rows,
                                    err);
}

static bool show_properties(ddl_job *job, json_t *properties, error *err) {
    const char *wanted = json_string_value(job->statement.input), *name;
    if (wanted) {
        job->out->rows = text_rows_new(ROW("prpt_value"));
        text_rows_add(job->out->rows, ROW(member_text(properties, wanted)));
        return json_object_get(properties, wanted) ||
               fail(err, ERR_NOT_FOUND, "%s has no property %.200s", job->statement.name.text,
                    wanted);
    }
    job->out->rows = text_rows_new(ROW("prpt_name", "prpt_value"));
    json_t *value;
    json_object_foreach(properties, name, value) {
        text_rows_add(job->out->rows, ROW(name, member_text(properties, name)));
    }
    return true;
}

static bool show_create(ddl_job *job, const table_def *t, error *err) {
    bool is_view = table_is_view(t);
    if (!is_view && job->statement.action == DO_SHOW_CREATE_VIEW)
        return fail(err, ERR_INPUT, "%s is a table: use SHOW CREATE TABLE", t->name.text);
    buf text = {0};
    bool ok = definition_add_create(&job->lake, t, &text, err);
    job->out->rows = text_rows_new(ROW(is_view ? "create view" : "createtab_stmt"));
    text_rows_add_lines(job->out->rows, buf_span(&text));
    buf_free(&text);
    return ok;
}

static bool show_table(ddl_job *job, const table_def *t, json_t *input, error *err) {
    switch (job->statement.action) {
    case DO_SHOW_COLUMNS:
        job->out->rows = text_rows_new(ROW("field"));
        add_all_columns(job->out->rows, t, input);
        return true;
    case DO_SHOW_PARTITIONS:
        return show_partitions(job, t, err);
    case DO_SHOW_PROPERTIES:
        return show_properties(job, json_object_get(input, "Parameters"), err);
    case DO_SHOW_CREATE_TABLE:
    case DO_SHOW_CREATE_VIEW:
        return show_create(job, t, err);
    default:
        describe(job, t, input);
        return true;
    }
}

static bool show(ddl_job *job, error *err) {
    ddl_action action = job->statement.action;
    if (action == DO_SHOW_DATABASES)
        return show_databases(job, err);
    if (action == DO_SHOW_TABLES || action == DO_SHOW_VIEWS)
        return show_tables(job, err);
    table_def t;
    json_t *input = ddl_get_table(job, &t, err) ? glue_table_input(&job->lake, &t) : NULL;
    bool ok = input && show_table(job, &t, input, err);
    json_decref(input);
    table_def_free(&t);
    return ok;
}

bool ddl_show(ddl_job *job, error *err) {
    catalog *c = job->lake.catalog;
    return c ? catalog_end(c, catalog_begin_read(c, err) && show(job, err), err) : show(job, err);
}
