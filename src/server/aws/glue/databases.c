/* databases.c: Glue's calls on databases and their functions. */
#include "catalog/databases.h"

#include "base/members.h"
#include "base/memory.h"
#include "server/aws/glue/call.h"
#include "server/aws/glue/tags.h"

enum { MAX_DATABASES = 100 };

static bool read_named(aws_call *call, database_def *out) {
    table_name name;
    return glue_get_database(call, "Name", &name) &&
           catalog_get_database(call->lake->catalog, name.database, out, &call->err);
}

static bool create_database(aws_call *call) {
    json_t *given, *tags = json_object_get(call->input, "Tags");
    table_name name;
    return glue_end(call, glue_get_object(call, "DatabaseInput", &given) &&
                              database_name_parse(member_text(given, "Name"), &name, &call->err) &&
                              glue_begin_write(call) &&
                              define_database(GLUE_DEFINER(call), given, &call->err) &&
                              (!tags || glue_tag_database(call, name.database, tags)));
}

static bool update_database(aws_call *call) {
    json_t *given;
    database_def found = {0};
    table_name wanted;
    bool ok = glue_get_object(call, "DatabaseInput", &given) &&
              database_name_parse(member_text(given, "Name"), &wanted, &call->err) &&
              glue_begin_write(call) && read_named(call, &found) &&
              (strcmp(found.name, wanted.database) == 0 ||
               fail(&call->err, ERR_USAGE, "the database %s cannot be renamed", found.name));
    char *text = ok ? allocated(json_dumps(given, JSON_COMPACT)) : NULL;
    ok = ok && catalog_redefine_database(call->lake->catalog, found.name, text, &call->err);
    free(text);
    free(found.glue);
    return glue_end(call, ok);
}

static bool delete_database(aws_call *call) {
    table_name name;
    return glue_end(call, glue_get_database(call, "Name", &name) && glue_begin_write(call) &&
                              drop_database(GLUE_DEFINER(call), name.database, true, &call->err));
}

static json_t *describe_database(const database_def *d) {
    json_t *entry = d->glue ? json_loads(d->glue, 0, NULL) : json_object();
    json_object_set_new(entry, "Name", json_string(d->name));
    glue_stamp(entry, "CreateTime", d->created);
    return entry;
}

static bool get_database(aws_call *call) {
    database_def found = {0};
    bool ok = glue_begin_read(call) && read_named(call, &found);
    if (ok)
        json_object_set_new(call->output, "Database", describe_database(&found));
    free(found.glue);
    return glue_end(call, ok);
}

static json_t *describe_wanted(const database_def *d, glue_attributes wanted) {
    json_t *whole = describe_database(d);
    if (!wanted.are_chosen)
        return whole;
    json_t *target = wanted.has_optional ? json_object_get(whole, "TargetDatabase") : NULL;
    json_t *entry = json_pack("{ss sO*}", "Name", d->name, "TargetDatabase", target);
    json_decref(whole);
    return entry;
}

static bool list_databases(aws_call *call, const glue_page *p, glue_attributes wanted) {
    database_def last = {0}, next;
    catalog *c = call->lake->catalog;
    bool is_found =
        catalog_get_database(c, p->from, &next, &call->err) ||
        (call->err.code == ERR_NOT_FOUND && catalog_next_database(c, p->from, &next, &call->err));
    for (; is_found; is_found = catalog_next_database(c, last.name, &next, &call->err)) {
        bool has_room = glue_page_has_room(call, p, next.name);
        if (has_room)
            json_array_append_new(p->items, describe_wanted(&next, wanted));
        free(next.glue);
        if (!has_room)
            return true;
        last = next;
    }
    return call->err.code == ERR_NOT_FOUND;
}

static bool get_databases(aws_call *call) {
    glue_page p;
    glue_attributes wanted;
    return glue_end(call, glue_read_attributes(call, "NAME", "TARGET_DATABASE", &wanted) &&
                              glue_page_open(call, "DatabaseList", MAX_DATABASES, &p) &&
                              glue_begin_read(call) &&
                              (!glue_wants_own(call) || list_databases(call, &p, wanted)));
}

/* Engines look for functions before their own. weir keeps none. */
static bool get_functions(aws_call *call) {
    glue_reply_list(call, "UserDefinedFunctions");
    return true;
}

static bool get_function(aws_call *call) {
    return aws_fail(call, "EntityNotFoundException", "weir has no user-defined functions");
}

const aws_operation glue_database_operations[] = {
    {"CreateDatabase", MAY_ADMINISTER, create_database},
    {"UpdateDatabase", MAY_ADMINISTER, update_database},
    {"DeleteDatabase", MAY_ADMINISTER, delete_database},
    {"GetDatabase", MAY_READ, get_database},
    {"GetDatabases", MAY_READ, get_databases},
    {"GetUserDefinedFunction", MAY_READ, get_function},
    {"GetUserDefinedFunctions", MAY_READ, get_functions},
    {0},
};
