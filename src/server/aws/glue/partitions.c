/* partitions.c: Glue's calls on partitions. */
#include "base/members.h"
#include "catalog/files.h"
#include "server/aws/glue/call.h"
#include "server/aws/glue/expression.h"
#include "table/glue_partition.h"
#include "table/glue_table.h"

enum { MAX_WRITTEN = 100, MAX_DELETED = 25, MAX_READ = 1000, MAX_SEGMENTS = 10 };

/* Each partition repeats its table's columns, so a reply on a wide table holds fewer. */
#define REPLY_BYTES (16 * MIB)

/* One change. `item` is an entry of a batch, or the request itself. */
typedef bool partition_change(aws_call *call, const table_def *t, json_t *item);

static bool create_one(aws_call *call, const table_def *t, json_t *item) {
    json_t *given = item == call->input ? json_object_get(item, "PartitionInput") : item;
    return define_partition(GLUE_DEFINER(call), t, given, &call->err);
}

static bool update_one(aws_call *call, const table_def *t, json_t *item) {
    json_t *values = json_object_get(item, "PartitionValueList"),
           *given = json_object_get(item, "PartitionInput");
    json_object_update_missing_new(given, json_pack("{sO*}", "Values", values));
    return redefine_partition(GLUE_DEFINER(call), t, values, given, &call->err);
}

static bool delete_one(aws_call *call, const table_def *t, json_t *item) {
    const json_t *values =
        json_object_get(item, item == call->input ? "PartitionValues" : "Values");
    return drop_partition(GLUE_DEFINER(call), t, values, &call->err);
}

static bool change_one(aws_call *call, partition_change *change) {
    table_def t = {0};
    bool ok = glue_begin_write(call) && glue_get_table(call, "TableName", &t) &&
              change(call, &t, call->input);
    table_def_free(&t);
    return glue_end(call, ok);
}

typedef struct {
    const char *list;
    size_t most;
    partition_change *change;
    const char *values, *values_in_error; /* what an item and its error call them */
} batch_kind;

static bool change_batch(aws_call *call, batch_kind kind) {
    table_def t = {0};
    json_t *items, *errors = glue_reply_list(call, "Errors");
    bool ok = glue_get_list(call, kind.list, kind.most, &items) && glue_begin_write(call) &&
              glue_get_table(call, "TableName", &t);
    for (size_t i = 0; ok && i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        ok = kind.change(call, &t, item) || glue_note_failure(call, errors, kind.values_in_error,
                                                              json_object_get(item, kind.values));
    }
    table_def_free(&t);
    return glue_end(call, ok);
}

static bool create_partition(aws_call *call) {
    return change_one(call, create_one);
}

static bool update_partition(aws_call *call) {
    return change_one(call, update_one);
}

static bool delete_partition(aws_call *call) {
    return change_one(call, delete_one);
}

static bool batch_create_partition(aws_call *call) {
    return change_batch(call, (batch_kind){"PartitionInputList", MAX_WRITTEN, create_one, "Values",
                                           "PartitionValues"});
}

static bool batch_update_partition(aws_call *call) {
    return change_batch(call, (batch_kind){"Entries", MAX_WRITTEN, update_one, "PartitionValueList",
                                           "PartitionValueList"});
}

static bool batch_delete_partition(aws_call *call) {
    return change_batch(call, (batch_kind){"PartitionsToDelete", MAX_DELETED, delete_one, "Values",
                                           "PartitionValues"});
}

/* Describes a table's partitions into a list. */
typedef struct {
    aws_call *call;
    table_def table;
    json_t *table_input;
    bool omits_columns;
    size_t storage_bytes, bytes; /* roughly, of the table's StorageDescriptor and of the list */
    glue_page page;
    bool has_failed;

    const char *path;        /* of the one that is wanted */
    glue_expression *filter; /* or else these say which are */
    json_int_t segment, segments;
} describer;

static bool describer_open(describer *d) {
    if (!glue_begin_read(d->call) || !glue_get_table(d->call, "TableName", &d->table))
        return false;
    d->table_input = glue_table_input(d->call->lake, &d->table);
    d->omits_columns = json_is_true(json_object_get(d->call->input, "ExcludeColumnSchema"));
    json_t *storage = json_object_get(d->table_input, "StorageDescriptor");
    if (d->omits_columns)
        json_object_del(storage, "Columns");
    d->storage_bytes = json_dumpb(storage, NULL, 0, JSON_COMPACT);
    return true;
}

static bool describer_end(describer *d, bool ok) {
    glue_expression_free(d->filter);
    json_decref(d->table_input);
    table_def_free(&d->table);
    return glue_end(d->call, ok);
}

static bool visit(describer *d, const char *from, partition_visitor *visitor) {
    return catalog_visit_partitions(d->call->lake->catalog, d->table.id, from, visitor, d,
                                    &d->call->err) &&
           !d->has_failed;
}

/* An engine would read the other partition's rows as this one's. */
static bool check_own_folder(const describer *d, const partition_row *p) {
    bool is_shared;
    return catalog_folder_has_others(d->call->lake->catalog, d->table.id,
                                     p->folder ? p->folder : p->path, p->path, &is_shared,
                                     &d->call->err) &&
           (!is_shared || fail(&d->call->err, ERR_USAGE,
                               "the prefix of %s does not give each partition a folder of its own, "
                               "so only weir can tell their files apart",
                               d->table.name.text));
}

static bool describe(describer *d, const partition_row *p) {
    d->has_failed = d->table.prefix && !check_own_folder(d, p);
    if (d->has_failed)
        return false;
    json_t *entry = glue_partition_input(d->call->lake, &d->table, d->table_input, p);
    json_t *storage = json_object_get(entry, "StorageDescriptor");
    glue_complete_storage(storage);
    if (d->omits_columns)
        json_object_del(storage, "Columns");
    json_object_set_new(entry, "DatabaseName", json_string(d->table.name.database));
    json_object_set_new(entry, "TableName", json_string(d->table.name.table));
    glue_stamp(entry, "CreationTime", p->created);
    json_array_append_new(d->page.items, entry);
    d->bytes += d->storage_bytes + (p->glue ? strlen(p->glue) : 0);
    return true;
}

static bool describe_if_wanted(void *context, const partition_row *p) {
    describer *d = context;
    if (strcmp(p->path, d->path) == 0)
        describe(d, p);
    return false;
}

/* It is no error if there is none. */
static bool describe_by_values(describer *d, const json_t *values) {
    buf path = {0};
    bool ok = glue_partition_path(&d->table, values, &path, &d->call->err);
    d->path = buf_text(&path);
    ok = ok && visit(d, d->path, describe_if_wanted);
    buf_free(&path);
    return ok;
}

static bool get_partition(aws_call *call) {
    describer d = {call, .page.items = json_array()};
    bool ok = describer_open(&d) &&
              describe_by_values(&d, json_object_get(call->input, "PartitionValues")) &&
              (json_array_size(d.page.items) ||
               fail(&call->err, ERR_NOT_FOUND, "%s has no such partition", d.table.name.text));
    json_object_set(call->output, "Partition", json_array_get(d.page.items, 0));
    json_decref(d.page.items);
    return describer_end(&d, ok);
}

static bool batch_get_partition(aws_call *call) {
    describer d = {call, .page.items = glue_reply_list(call, "Partitions")};
    json_t *wanted, *left = glue_reply_list(call, "UnprocessedKeys");
    bool ok = glue_get_list(call, "PartitionsToGet", MAX_READ, &wanted) && describer_open(&d);
    for (size_t i = 0; ok && i < json_array_size(wanted); i++) {
        json_t *item = json_array_get(wanted, i);
        if (d.bytes < REPLY_BYTES)
            ok = describe_by_values(&d, json_object_get(item, "Values"));
        else
            json_array_append(left, item);
    }
    return describer_end(&d, ok);
}

static bool read_segment(describer *d) {
    json_t *given = json_object_get(d->call->input, "Segment");
    return !given ||
           (json_unpack(given, "{sI sI}", "SegmentNumber", &d->segment, "TotalSegments",
                        &d->segments) == 0 &&
            d->segment >= 0 && d->segment < d->segments && d->segments <= MAX_SEGMENTS) ||
           fail(&d->call->err, ERR_USAGE,
                "Segment needs a SegmentNumber below TotalSegments, of 1 to %d", MAX_SEGMENTS);
}

/* By the path alone, so that segments stay apart while partitions are being added. */
static bool is_in_segment(const describer *d, const char *path) {
    json_int_t sum = 0;
    while (*path)
        sum += (uint8_t)*path++;
    return sum % d->segments == d->segment;
}

static bool describe_if_matching(void *context, const partition_row *p) {
    describer *d = context;
    if (!*p->path || !is_in_segment(d, p->path) || !glue_expression_matches(d->filter, p->path))
        return true;
    if (d->bytes >= REPLY_BYTES)
        d->page.room = 0;
    return glue_page_has_room(d->call, &d->page, p->path) && describe(d, p);
}

static bool get_partitions(aws_call *call) {
    describer d = {call, .segments = 1};
    bool ok = read_segment(&d) && glue_page_open(call, "Partitions", MAX_READ, &d.page) &&
              describer_open(&d) &&
              (d.filter = glue_expression_parse(member_text(call->input, "Expression"),
                                                &d.table.partition_keys, &call->err)) &&
              visit(&d, d.page.from, describe_if_matching);
    return describer_end(&d, ok);
}

const aws_operation glue_partition_operations[] = {
    {"CreatePartition", MAY_ADMINISTER, create_partition},
    {"UpdatePartition", MAY_ADMINISTER, update_partition},
    {"DeletePartition", MAY_ADMINISTER, delete_partition},
    {"BatchCreatePartition", MAY_ADMINISTER, batch_create_partition},
    {"BatchUpdatePartition", MAY_ADMINISTER, batch_update_partition},
    {"BatchDeletePartition", MAY_ADMINISTER, batch_delete_partition},
    {"GetPartition", MAY_READ, get_partition},
    {"BatchGetPartition", MAY_READ, batch_get_partition},
    {"GetPartitions", MAY_READ, get_partitions},
    {0},
};
