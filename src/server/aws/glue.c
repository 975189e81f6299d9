/* glue.c: the Glue calls that create and show databases, tables and partitions. */
#include <inttypes.h>

#include "base/calendar.h"
#include "base/memory.h"
#include "catalog/databases.h"
#include "catalog/files.h"
#include "job/define.h"
#include "server/aws/api.h"
#include "table/glue_table.h"
#include "table/location.h"
#include "table/snapshot.h"

#define INVALID "InvalidInputException"
enum { MAX_DEFINITIONS = 100, MAX_PARTITIONS = 1000, MAX_SEGMENTS = 10 };

/* Names the exception for a failure that is the caller's. */
static bool answer(aws_call *call, bool ok) {
    if (ok || call->error_type)
        return ok;
    error_code code = call->err.code;
    call->error_type = code == ERR_USAGE       ? INVALID
                       : code == ERR_NOT_FOUND ? "EntityNotFoundException"
                       : code == ERR_EXISTS    ? "AlreadyExistsException"
                       : code == ERR_CONFLICT  ? "ConcurrentModificationException"
                                               : NULL;
    return false;
}

static bool get_text(aws_call *call, const json_t *object, const char *name, const char **out) {
    *out = json_string_value(json_object_get(object, name));
    if (!*out)
        aws_fail(call, INVALID, "%s is required, as a string", name);
    return *out;
}

static bool get_object(aws_call *call, const char *name, json_t **out) {
    *out = json_object_get(call->input, name);
    return json_is_object(*out) || aws_fail(call, INVALID, "%s is required, as an object", name);
}

static bool check_absent(aws_call *call, const char *name) {
    const json_t *value = json_object_get(call->input, name);
    return !value || json_is_null(value) || (json_is_string(value) && !json_string_length(value)) ||
           aws_fail(call, INVALID, "weir does not support %s: leave it out", name);
}

static bool get_database_name(aws_call *call, const json_t *object, const char *member,
                              table_name *out) {
    const char *text;
    return get_text(call, object, member, &text) && database_name_parse(text, out, &call->err);
}

static bool get_table_name(aws_call *call, const json_t *object, const char *member,
                           table_name *out) {
    const char *table;
    if (!get_database_name(call, call->input, "DatabaseName", out) ||
        !get_text(call, object, member, &table))
        return false;
    char *whole = text_format("%s.%s", out->database, table);
    bool ok = table_name_parse(whole, out, &call->err);
    free(whole);
    return ok;
}

static bool get_named_table(aws_call *call, const json_t *object, table_def *out) {
    table_name name;
    return get_table_name(call, object, "Name", &name) &&
           catalog_get_table(call->lake->catalog, &name, out, &call->err);
}

/* One page of a sorted list. Its token is the last name given, so changes between pages neither
 * repeat an entry nor hide one. */
typedef struct {
    const char *after;
    size_t room;
    json_t *items;
} page;

static bool page_open(aws_call *call, const char *member, size_t most, page *out) {
    const json_t *wanted = json_object_get(call->input, "MaxResults");
    const char *token = json_string_value(json_object_get(call->input, "NextToken"));
    *out = (page){token ? token : "", most, json_array()};
    json_object_set_new(call->output, member, out->items);
    if (wanted && json_integer_value(wanted) < 1)
        return aws_fail(call, INVALID, "MaxResults must be a positive integer");
    if (wanted)
        out->room = MIN(most, (size_t)json_integer_value(wanted));
    return true;
}

/* Call it before adding an entry. If the page is full, that entry is the next page's first. */
static bool page_has_room(aws_call *call, const page *p, const char *last_name) {
    if (json_array_size(p->items) < p->room)
        return true;
    json_object_set_new(call->output, "NextToken", json_string(last_name));
    return false;
}

static void stamp(json_t *entry, int64_t created) {
    json_object_set_new(entry, "CatalogId", json_string(AWS_ACCOUNT));
    json_object_set_new(entry, "CreateTime", json_integer(created / MICROS_PER_SECOND));
}

static bool begin_change(aws_call *call) {
    return call->is_rehearsal || catalog_begin_write(call->lake->catalog, &call->err);
}

static bool end_change(aws_call *call, bool ok) {
    return answer(call, call->is_rehearsal ? ok : catalog_end(call->lake->catalog, ok, &call->err));
}

static bool create_database(aws_call *call) {
    json_t *input;
    return end_change(call, get_object(call, "DatabaseInput", &input) && begin_change(call) &&
                                define_database(&(definer){call->lake, true}, input, &call->err));
}

static json_t *describe_database(const database_def *d) {
    json_t *entry = d->glue ? json_loads(d->glue, 0, NULL) : json_object();
    json_object_set_new(entry, "Name", json_string(d->name));
    stamp(entry, d->created);
    return entry;
}

static bool get_database(aws_call *call) {
    table_name name;
    database_def found = {0};
    bool ok = get_database_name(call, call->input, "Name", &name) &&
              catalog_get_database(call->lake->catalog, name.database, &found, &call->err);
    if (ok)
        json_object_set_new(call->output, "Database", describe_database(&found));
    free(found.glue);
    return answer(call, ok);
}

static bool get_databases(aws_call *call) {
    page p;
    if (!page_open(call, "DatabaseList", MAX_DEFINITIONS, &p))
        return false;
    database_def last = {0}, next;
    for (const char *after = p.after;; after = last.name) {
        if (!catalog_next_database(call->lake->catalog, after, &next, &call->err))
            return call->err.code == ERR_NOT_FOUND;
        bool has_room = page_has_room(call, &p, after);
        if (has_room)
            json_array_append_new(p.items, describe_database(&next));
        free(next.glue);
        if (!has_room)
            return true;
        last = next;
    }
}

static bool create_table(aws_call *call) {
    json_t *input;
    const char *database;
    return end_change(call,
                      check_absent(call, "OpenTableFormatInput") &&
                          get_text(call, call->input, "DatabaseName", &database) &&
                          get_object(call, "TableInput", &input) && begin_change(call) &&
                          define_table(&(definer){call->lake, true}, database, input, &call->err));
}

static bool update_table(aws_call *call) {
    json_t *input;
    const char *database;
    return end_change(
        call, get_text(call, call->input, "DatabaseName", &database) &&
                  get_object(call, "TableInput", &input) && begin_change(call) &&
                  redefine_table(&(definer){call->lake, true}, database, input,
                                 json_string_value(json_object_get(call->input, "VersionId")),
                                 &call->err));
}

static json_t *describe_table(const lake *l, const table_def *t) {
    json_t *entry = glue_table_input(l, t);
    json_object_set_new(entry, "Name", json_string(t->name.table));
    json_object_set_new(entry, "DatabaseName", json_string(t->name.database));
    json_object_set_new(entry, "VersionId", glue_version_id(t));
    stamp(entry, t->created);
    return entry;
}

static bool get_table(aws_call *call) {
    table_def t = {0};
    bool ok = get_named_table(call, call->input, &t);
    if (ok)
        json_object_set_new(call->output, "Table", describe_table(call->lake, &t));
    table_def_free(&t);
    return answer(call, ok);
}

static bool get_tables(aws_call *call) {
    table_name wanted, *names = NULL;
    size_t count = 0;
    page p;
    bool ok = check_absent(call, "Expression") &&
              get_database_name(call, call->input, "DatabaseName", &wanted) &&
              catalog_check_database(call->lake->catalog, wanted.database, &call->err) &&
              page_open(call, "TableList", MAX_DEFINITIONS, &p) &&
              catalog_list_tables(call->lake->catalog, &names, &count, &call->err);
    for (size_t i = 0; ok && i < count; i++) {
        if (strcmp(names[i].database, wanted.database) != 0 || strcmp(names[i].table, p.after) <= 0)
            continue;
        if (!page_has_room(call, &p, p.after))
            break;
        table_def t;
        if ((ok = catalog_get_table(call->lake->catalog, &names[i], &t, &call->err)))
            json_array_append_new(p.items, describe_table(call->lake, &t));
        table_def_free(&t);
        p.after = names[i].table;
    }
    free(names);
    return answer(call, ok);
}

/* Its Hive folders, or else the innermost folder that holds all its files. */
static span partition_folder(const char *path, const snapshot_file_list *files) {
    const char *first = files->items[0].key;
    size_t len = strlen(first);
    for (size_t i = 1; i < files->count; i++)
        while (strncmp(first, files->items[i].key, len) != 0)
            len--;
    while (len && first[len - 1] != '/')
        len--;
    span folder = {(const uint8_t *)first, len};
    return span_starts_with(folder, span_of(path)) ? span_of(path) : folder;
}

static bool add_partition(aws_call *call, snapshot *s, size_t index, json_t *storage, page *p) {
    const snapshot_partition *partition = &s->partitions[index];
    snapshot_file_list files = {0};
    bool ok = snapshot_files(s, index, &files, &call->err);
    if (ok && files.count) {
        json_t *values = json_array(), *own = storage ? json_copy(storage) : json_object();
        for (size_t i = 0; i < s->table.partition_keys.child_count; i++)
            json_array_append_new(
                values, json_string(partition->values[i] ? partition->values[i] : NULL_PARTITION));
        span folder = partition_folder(partition->path, &files);
        json_object_set_new(own, "Location",
                            json_sprintf("%s/%.*s", s->location, SPAN_ARG(folder)));
        json_array_append_new(p->items, json_pack("{so ss ss ss so}", "Values", values, "CatalogId",
                                                  AWS_ACCOUNT, "DatabaseName",
                                                  s->table.name.database, "TableName",
                                                  s->table.name.table, "StorageDescriptor", own));
        p->after = partition->path;
    }
    free(files.items);
    return ok;
}

typedef struct {
    json_int_t number, total;
} segment;

static bool get_segment(aws_call *call, segment *out) {
    json_t *given = json_object_get(call->input, "Segment");
    *out = (segment){0, 1};
    return !given ||
           (json_unpack(given, "{sI sI}", "SegmentNumber", &out->number, "TotalSegments",
                        &out->total) == 0 &&
            out->number >= 0 && out->number < out->total && out->total <= MAX_SEGMENTS) ||
           aws_fail(call, INVALID, "Segment needs a SegmentNumber below TotalSegments, of 1 to %d",
                    MAX_SEGMENTS);
}

/* By the path alone, so that segments stay apart while partitions are being added. */
static bool is_in_segment(const char *path, segment s) {
    json_int_t sum = 0;
    while (*path)
        sum += (uint8_t)*path++;
    return sum % s.total == s.number;
}

static bool get_partitions(aws_call *call) {
    table_name name;
    snapshot s = {0};
    segment wanted;
    page p;
    bool ok = check_absent(call, "Expression") &&
              get_table_name(call, call->input, "TableName", &name) && get_segment(call, &wanted) &&
              page_open(call, "Partitions", MAX_PARTITIONS, &p) &&
              snapshot_open(&s, call->lake, &name, &call->err);
    json_t *input = ok ? glue_table_input(call->lake, &s.table) : NULL;
    for (size_t i = 0; ok && i < s.partition_count; i++) {
        const char *path = s.partitions[i].path;
        if (strcmp(path, p.after) <= 0 || !is_in_segment(path, wanted))
            continue;
        if (!page_has_room(call, &p, p.after))
            break;
        ok = add_partition(call, &s, i, json_object_get(input, "StorageDescriptor"), &p);
    }
    json_decref(input);
    snapshot_close(&s);
    return answer(call, ok);
}

const aws_operation glue_operations[] = {
    {"CreateDatabase", MAY_ADMINISTER, create_database},
    {"GetDatabase", MAY_READ, get_database},
    {"GetDatabases", MAY_READ, get_databases},
    {"CreateTable", MAY_ADMINISTER, create_table},
    {"UpdateTable", MAY_ADMINISTER, update_table},
    {"GetTable", MAY_READ, get_table},
    {"GetTables", MAY_READ, get_tables},
    {"GetPartitions", MAY_READ, get_partitions},
    {0},
};
