/* metadata.c: the catalog, its databases and its tables, as Athena shows them. */
#include "base/memory.h"
#include "catalog/databases.h"
#include "server/aws/athena/state.h"
#include "server/aws/paging.h"
#include "table/glue_table.h"

enum { MAX_ENTRIES = 50, MAX_PATTERN_BYTES = 256 };

bool list_engine_versions(aws_call *call) {
    json_object_set_new(call->output, "EngineVersions",
                        json_pack("[o {ss ss}]", json_engine_version(), "SelectedEngineVersion",
                                  ENGINE_VERSION, "EffectiveEngineVersion", ENGINE_VERSION));
    return true;
}

bool list_data_catalogs(aws_call *call) {
    json_object_set_new(call->output, "DataCatalogsSummary",
                        json_pack("[{ss ss}]", "CatalogName", DATA_CATALOG, "Type", "GLUE"));
    return true;
}

bool get_data_catalog(aws_call *call) {
    json_object_set_new(call->output, "DataCatalog",
                        json_pack("{ss ss s{ss}}", "Name", DATA_CATALOG, "Type", "GLUE",
                                  "Parameters", "catalog-id", AWS_ACCOUNT));
    return check_catalog_name(member_text(call->input, "Name"), &call->err);
}

static bool check_catalog(aws_call *call) {
    return check_catalog_name(member_text(call->input, "CatalogName"), &call->err);
}

/* Clients take this exception to mean that there is no such table. Returns false. */
static bool fail_metadata(aws_call *call) {
    if (call->err.code == ERR_NOT_FOUND || call->err.code == ERR_USAGE)
        call->error_type = "MetadataException";
    return false;
}

static json_t *describe_database(const database_def *d) {
    json_t *input = d->glue ? json_loads(d->glue, 0, NULL) : NULL;
    json_t *entry = json_pack("{ss sO* sO*}", "Name", d->name, "Description",
                              json_object_get(input, "Description"), "Parameters",
                              json_object_get(input, "Parameters"));
    json_decref(input);
    return entry;
}

bool get_catalog_database(aws_call *call) {
    table_name name;
    database_def found = {0};
    if (!check_catalog(call))
        return false;
    if (!database_name_parse(member_text(call->input, "DatabaseName"), &name, &call->err) ||
        !catalog_get_database(call->lake->catalog, name.database, &found, &call->err))
        return fail_metadata(call);
    json_object_set_new(call->output, "Database", describe_database(&found));
    free(found.glue);
    return true;
}

bool list_catalog_databases(aws_call *call) {
    size_t most;
    if (!check_catalog(call) || !page_size(call, MAX_ENTRIES, &most))
        return false;
    json_t *entries = json_array();
    database_def last, next;
    const char *after = member_text(call->input, "NextToken");
    while (json_array_size(entries) <= most &&
           catalog_next_database(call->lake->catalog, after, &next, &call->err)) {
        json_array_append_new(entries, describe_database(&next));
        free(next.glue);
        last = next;
        after = last.name;
    }
    bool ok = json_array_size(entries) > most || call->err.code == ERR_NOT_FOUND;
    page_finish(call, "DatabaseList", entries, most, "Name");
    return ok;
}

static json_t *describe_columns(const json_t *columns) {
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *c = json_array_get(columns, i);
        json_array_append_new(all, json_pack("{ss ss sO*}", "Name", member_text(c, "Name"), "Type",
                                             member_text(c, "Type"), "Comment",
                                             json_object_get(c, "Comment")));
    }
    return all;
}

/* Athena puts what Glue's StorageDescriptor holds among the parameters. */
static json_t *describe_parameters(const json_t *input) {
    const json_t *storage = json_object_get(input, "StorageDescriptor");
    const json_t *serde = json_object_get(storage, "SerdeInfo");
    json_t *all =
        json_pack("{sO* sO* sO* sO* sO*}", "comment", json_object_get(input, "Description"),
                  "location", json_object_get(storage, "Location"), "inputformat",
                  json_object_get(storage, "InputFormat"), "outputformat",
                  json_object_get(storage, "OutputFormat"), "serde.serialization.lib",
                  json_object_get(serde, "SerializationLibrary"));
    json_object_update(all, json_object_get(input, "Parameters"));
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(serde, "Parameters"), name, value) {
        char *key = text_format("serde.param.%s", name);
        json_object_set(all, key, value);
        free(key);
    }
    return all;
}

static json_t *describe_table(aws_call *call, const table_name *name) {
    table_def t = {0};
    json_t *entry = NULL;
    if (catalog_get_table(call->lake->catalog, name, &t, &call->err)) {
        json_t *input = glue_table_input(call->lake, &t);
        const char *type = member_text(input, "TableType");
        entry = allocated(
            json_pack("{ss so ss so so so}", "Name", name->table, "CreateTime",
                      json_time(t.created), "TableType", *type ? type : "EXTERNAL_TABLE", "Columns",
                      describe_columns(
                          json_object_get(json_object_get(input, "StorageDescriptor"), "Columns")),
                      "PartitionKeys", describe_columns(json_object_get(input, "PartitionKeys")),
                      "Parameters", describe_parameters(input)));
        json_decref(input);
    }
    table_def_free(&t);
    return entry;
}

bool get_table_metadata(aws_call *call) {
    catalog *c = call->lake->catalog;
    table_name name;
    if (!check_catalog(call))
        return false;
    bool ok = table_name_join(member_text(call->input, "DatabaseName"),
                              member_text(call->input, "TableName"), &name, &call->err) &&
              catalog_begin_read(c, &call->err) &&
              json_object_set_new(call->output, "TableMetadata", describe_table(call, &name)) == 0;
    return catalog_end(c, ok, &call->err) || fail_metadata(call);
}

static bool add_tables(aws_call *call, const char *within, size_t most, json_t *entries) {
    const char *after = member_text(call->input, "NextToken");
    const char *pattern = member_text(call->input, "Expression");
    if (!aws_check_name_pattern(pattern, MAX_PATTERN_BYTES, &call->err))
        return false;
    table_name *names;
    size_t count;
    /* With the last of the page before, and one to show that there are more. */
    table_page page = {within, after, pattern, most + 2};
    bool ok = catalog_list_table_page(call->lake->catalog, page, &names, &count, &call->err);
    for (size_t i = 0; ok && i < count && json_array_size(entries) <= most; i++)
        if (strcmp(names[i].table, after) != 0)
            ok = json_array_append_new(entries, describe_table(call, &names[i])) == 0;
    free(names);
    return ok;
}

bool list_table_metadata(aws_call *call) {
    catalog *c = call->lake->catalog;
    table_name name;
    size_t most;
    if (!check_catalog(call) || !page_size(call, MAX_ENTRIES, &most))
        return false;
    json_t *entries = json_array();
    bool ok = database_name_parse(member_text(call->input, "DatabaseName"), &name, &call->err) &&
              catalog_begin_read(c, &call->err) &&
              catalog_check_database(c, name.database, &call->err) &&
              add_tables(call, name.database, most, entries);
    page_finish(call, "TableMetadataList", entries, most, "Name");
    return catalog_end(c, ok, &call->err) || fail_metadata(call);
}
