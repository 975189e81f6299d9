/* databases.c: Glue's calls on databases, their tags and their functions. */
#include "catalog/databases.h"

#include "base/members.h"
#include "base/memory.h"
#include "server/aws/glue/call.h"

enum { MAX_DATABASES = 100, MAX_TAGS = 50 };

static bool read_named(aws_call *call, database_def *out) {
    table_name name;
    return glue_get_database(call, "Name", &name) &&
           catalog_get_database(call->lake->catalog, name.database, out, &call->err);
}

static bool store_tags(aws_call *call, const char *database, json_t *tags) {
    const char *key;
    json_t *value;
    json_object_foreach(tags, key, value) {
        if (!json_is_string(value))
            return fail(&call->err, ERR_USAGE, "the tag %.128s must be a string", key);
    }
    if (!json_is_object(tags) || json_object_size(tags) > MAX_TAGS)
        return fail(&call->err, ERR_USAGE, "a database has a map of up to %d tags", MAX_TAGS);
    char *text = allocated(json_dumps(tags, JSON_COMPACT));
    bool ok = catalog_tag_database(call->lake->catalog, database, text, &call->err);
    free(text);
    return ok;
}

static bool create_database(aws_call *call) {
    json_t *given, *tags = json_object_get(call->input, "Tags");
    table_name name;
    return glue_end(call, glue_get_object(call, "DatabaseInput", &given) &&
                              database_name_parse(member_text(given, "Name"), &name, &call->err) &&
                              glue_begin_write(call) &&
                              define_database(GLUE_DEFINER(call), given, &call->err) &&
                              (!tags || store_tags(call, name.database, tags)));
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
    const char *name;
    return glue_end(call, glue_get_text(call, "Name", &name) && glue_begin_write(call) &&
                              drop_database(GLUE_DEFINER(call), name, true, &call->err));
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

static bool list_databases(aws_call *call, const glue_page *p) {
    database_def last = {0}, next;
    catalog *c = call->lake->catalog;
    bool is_found =
        catalog_get_database(c, p->from, &next, &call->err) ||
        (call->err.code == ERR_NOT_FOUND && catalog_next_database(c, p->from, &next, &call->err));
    for (; is_found; is_found = catalog_next_database(c, last.name, &next, &call->err)) {
        bool has_room = glue_page_has_room(call, p, next.name);
        if (has_room)
            json_array_append_new(p->items, describe_database(&next));
        free(next.glue);
        if (!has_room)
            return true;
        last = next;
    }
    return call->err.code == ERR_NOT_FOUND;
}

static bool get_databases(aws_call *call) {
    glue_page p;
    return glue_end(call, glue_page_open(call, "DatabaseList", MAX_DATABASES, &p) &&
                              glue_begin_read(call) && list_databases(call, &p));
}

/* NULL if the ARN is of something else. */
static const char *database_in(const char *arn) {
    const char *kind = strrchr(arn, ':');
    return kind && span_starts_with(span_of(kind), SPAN(":database/")) ? strchr(kind, '/') + 1
                                                                       : NULL;
}

static bool read_tags(aws_call *call, table_name *name, json_t **tags) {
    const char *database = database_in(member_text(call->input, "ResourceArn"));
    if (!database)
        return fail(&call->err, ERR_USAGE, "ResourceArn must be a database's: only they have tags");
    char *text = NULL;
    bool ok = database_name_parse(database, name, &call->err) &&
              catalog_database_tags(call->lake->catalog, name->database, &text, &call->err);
    *tags = text ? json_loads(text, 0, NULL) : json_object();
    free(text);
    return ok;
}

static bool get_tags(aws_call *call) {
    const char *arn;
    table_name name;
    json_t *tags = NULL;
    bool ok = glue_get_text(call, "ResourceArn", &arn) && glue_begin_read(call) &&
              (!database_in(arn) || read_tags(call, &name, &tags));
    json_object_set_new(call->output, "Tags", tags ? tags : json_object());
    return glue_end(call, ok);
}

static bool tag_resource(aws_call *call) {
    table_name name;
    json_t *added, *tags = NULL;
    bool ok = glue_get_object(call, "TagsToAdd", &added) && glue_begin_write(call) &&
              read_tags(call, &name, &tags);
    json_object_update(tags, added);
    ok = ok && store_tags(call, name.database, tags);
    json_decref(tags);
    return glue_end(call, ok);
}

static bool untag_resource(aws_call *call) {
    table_name name;
    json_t *keys, *tags = NULL;
    bool ok = glue_get_list(call, "TagsToRemove", MAX_TAGS, &keys) && glue_begin_write(call) &&
              read_tags(call, &name, &tags);
    for (size_t i = 0; ok && i < json_array_size(keys); i++)
        json_object_del(tags, json_string_value(json_array_get(keys, i)));
    ok = ok && store_tags(call, name.database, tags);
    json_decref(tags);
    return glue_end(call, ok);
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
    {"TagResource", MAY_ADMINISTER, tag_resource},
    {"UntagResource", MAY_ADMINISTER, untag_resource},
    {"GetTags", MAY_READ, get_tags},
    {"GetUserDefinedFunction", MAY_READ, get_function},
    {"GetUserDefinedFunctions", MAY_READ, get_functions},
    {0},
};
