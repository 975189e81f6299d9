/* tables.c: Glue's calls on tables and their versions. */
#include "base/members.h"
#include "base/memory.h"
#include "catalog/databases.h"
#include "catalog/files.h"
#include "server/aws/glue/call.h"
#include "server/aws/glue/remarks.h"
#include "server/aws/paging.h"
#include "store/store.h"
#include "table/deliver.h"
#include "table/glue_table.h"
#include "table/outbox.h"

enum { MAX_TABLES = 100, MAX_PATTERN_BYTES = 2048 };

static bool create_table(aws_call *call) {
    const char *database;
    json_t *given;
    bool ok = (!json_is_object(json_object_get(call->input, "OpenTableFormatInput")) ||
               fail(&call->err, ERR_USAGE, "weir does not support OpenTableFormatInput")) &&
              glue_get_text(call, "DatabaseName", &database) &&
              glue_get_object(call, "TableInput", &given) && glue_begin_write(call) &&
              define_table(GLUE_DEFINER(call), database, given, &call->err);
    const json_t *indexes = json_object_get(call->input, "PartitionIndexes");
    if (ok && json_array_size(indexes)) {
        table_name name;
        table_def t = {0};
        ok = table_name_join(database, member_text(given, "Name"), &name, &call->err) &&
             catalog_get_table(call->lake->catalog, &name, &t, &call->err);
        for (size_t i = 0; ok && i < json_array_size(indexes); i++)
            ok = glue_add_index(call, &t, json_array_get(indexes, i));
        table_def_free(&t);
    }
    return glue_end(call, ok);
}

static bool update_table(aws_call *call) {
    const char *database, *version = json_string_value(json_object_get(call->input, "VersionId"));
    json_t *given;
    return glue_end(call,
                    glue_get_text(call, "DatabaseName", &database) &&
                        glue_get_object(call, "TableInput", &given) && glue_begin_write(call) &&
                        redefine_table(GLUE_DEFINER(call), database, given, version, &call->err));
}

/* A table is often deleted right after its stream, whose last files are still on their way. If they
 * cannot be delivered, the drop says so. */
static void finish_delivery(lake *l, const table_name *name) {
    table_def t;
    table_totals totals;
    error ignored;
    if (!catalog_get_table(l->catalog, name, &t, &ignored))
        return;
    char *location = lake_location(l, &t);
    if (catalog_totals(l->catalog, t.id, &totals, &ignored) && totals.undelivered_files &&
        store_is_prompt(location))
        (void)!table_deliver(l, &t, &ignored);
    free(location);
    table_def_free(&t);
}

static bool delete_one(aws_call *call, const char *database, const char *table) {
    catalog *c = call->lake->catalog;
    table_name name;
    if (!table_name_join(database, table ? table : "", &name, &call->err))
        return glue_name_is_absent(call);
    finish_delivery(call->lake, &name);
    bool ok =
        catalog_begin_write(c, &call->err) && drop_table(GLUE_DEFINER(call), &name, &call->err);
    return catalog_end(c, ok, &call->err);
}

static bool end_deleting(aws_call *call, bool ok) {
    outbox_sweep(call->lake);
    return ok || glue_end(call, false);
}

static bool delete_table(aws_call *call) {
    const char *database, *table;
    return end_deleting(
        call, glue_check_is_now(call) && glue_get_text(call, "DatabaseName", &database) &&
                  glue_get_text(call, "Name", &table) && delete_one(call, database, table));
}

static bool batch_delete_table(aws_call *call) {
    table_name in;
    json_t *names, *errors = glue_reply_list(call, "Errors");
    bool ok = glue_check_is_now(call) && glue_get_database(call, "DatabaseName", &in) &&
              glue_get_list(call, "TablesToDelete", MAX_TABLES, &names) &&
              catalog_check_database(call->lake->catalog, in.database, &call->err);
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        json_t *name = json_array_get(names, i);
        ok = delete_one(call, in.database, json_string_value(name)) ||
             glue_note_failure(call, errors, "TableName", name);
    }
    return end_deleting(call, ok);
}

static json_t *describe_table(const lake *l, const table_def *t) {
    json_t *entry = glue_table_input(l, t);
    json_object_set_new(entry, "Name", json_string(t->name.table));
    json_object_set_new(entry, "DatabaseName", json_string(t->name.database));
    json_object_set_new(entry, "VersionId", glue_version_id(t));
    json_object_update_missing_new(entry, json_pack("{si s[]}", "Retention", 0, "PartitionKeys"));
    glue_complete_storage(json_object_get(entry, "StorageDescriptor"));
    glue_stamp(entry, "CreateTime", t->created);
    return entry;
}

static bool get_table(aws_call *call) {
    table_def t = {0};
    bool ok = glue_read_attributes(call, "DEFAULT", NULL, &(glue_attributes){0}) &&
              glue_begin_read(call) && glue_get_table(call, "Name", &t);
    if (ok)
        json_object_set_new(call->output, "Table", describe_table(call->lake, &t));
    table_def_free(&t);
    return glue_end(call, ok);
}

static json_t *describe_briefly(const lake *l, const table_def *t, bool with_type) {
    json_t *input = with_type ? glue_table_input(l, t) : NULL;
    json_t *entry = json_pack("{ss ss sO*}", "Name", t->name.table, "DatabaseName",
                              t->name.database, "TableType", json_object_get(input, "TableType"));
    json_decref(input);
    return entry;
}

static bool get_tables(aws_call *call) {
    catalog *c = call->lake->catalog;
    table_name in, *names = NULL;
    size_t count = 0;
    const char *pattern = member_text(call->input, "Expression");
    glue_page p;
    glue_attributes wanted;
    bool ok = glue_get_database(call, "DatabaseName", &in) &&
              glue_read_attributes(call, "NAME", "TABLE_TYPE", &wanted) &&
              aws_check_name_pattern(pattern, MAX_PATTERN_BYTES, &call->err) &&
              glue_page_open(call, "TableList", MAX_TABLES, &p) && glue_begin_read(call) &&
              catalog_check_database(c, in.database, &call->err) &&
              (!glue_wants_own(call) ||
               catalog_list_table_page(c, (table_page){in.database, p.from, pattern, p.room + 1},
                                       &names, &count, &call->err));
    for (size_t i = 0; ok && i < count && glue_page_has_room(call, &p, names[i].table); i++) {
        table_def t;
        if ((ok = catalog_get_table(c, &names[i], &t, &call->err)))
            json_array_append_new(
                p.items, wanted.are_chosen ? describe_briefly(call->lake, &t, wanted.has_optional)
                                           : describe_table(call->lake, &t));
        table_def_free(&t);
    }
    free(names);
    return glue_end(call, ok);
}

/* Only the current version is kept, as if every update had SkipArchive. NULL on failure. */
static json_t *current_version(aws_call *call) {
    table_def t = {0};
    json_t *version = glue_begin_read(call) && glue_get_table(call, "TableName", &t)
                          ? json_pack("{so so}", "Table", describe_table(call->lake, &t),
                                      "VersionId", glue_version_id(&t))
                          : NULL;
    table_def_free(&t);
    return version;
}

static bool get_table_versions(aws_call *call) {
    json_t *version = current_version(call);
    json_array_append_new(glue_reply_list(call, "TableVersions"), version);
    return glue_end(call, version);
}

static bool get_table_version(aws_call *call) {
    json_t *version = current_version(call);
    const char *wanted = member_text(call->input, "VersionId"),
               *kept = member_text(version, "VersionId");
    json_object_set_new(call->output, "TableVersion", version);
    return glue_end(call, version && (!*wanted || strcmp(wanted, kept) == 0 ||
                                      fail(&call->err, ERR_NOT_FOUND,
                                           "only the current version is kept, which is %s", kept)));
}

const aws_operation glue_table_operations[] = {
    {"CreateTable", MAY_ADMINISTER, create_table},
    {"UpdateTable", MAY_ADMINISTER, update_table},
    {"DeleteTable", MAY_ADMINISTER, delete_table},
    {"BatchDeleteTable", MAY_ADMINISTER, batch_delete_table},
    {"GetTable", MAY_READ, get_table},
    {"GetTables", MAY_READ, get_tables},
    {"GetTableVersion", MAY_READ, get_table_version},
    {"GetTableVersions", MAY_READ, get_table_versions},
    {0},
};
