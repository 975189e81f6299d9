#include "table/glue_partition.h"

#include "base/memory.h"
#include "convert/hive_path.h"
#include "table/glue_table.h"
#include "table/key_text.h"

static bool add_folder(const field *key, const char *value, buf *out, error *err) {
    if (!value)
        return fail(err, ERR_USAGE, "the value of %s must be a string", key->name);
    bool is_null = strcmp(value, NULL_PARTITION) == 0;
    buf text = {0};
    buf_add_text(&text, value);
    bool ok =
        is_null ||
        ((hive_can_hold(key, buf_span(&text), 0) ||
          fail(err, ERR_USAGE, "the value of %s is empty, or too long for a folder", key->name)) &&
         (key_text_settle(key, (span){0}, &text) ||
          fail(err, ERR_USAGE, "'%s' is not of the type of the partition key %s", value,
               key->name)));
    if (ok)
        hive_add_folder(out, key->name, is_null ? (span){0} : buf_span(&text));
    buf_free(&text);
    return ok;
}

bool glue_partition_path(const table_def *t, const json_t *values, buf *out, error *err) {
    const field *keys = &t->partition_keys;
    if (!keys->child_count)
        return fail(err, ERR_USAGE, "the table %s has no partition keys", t->name.text);
    if (json_array_size(values) != keys->child_count)
        return fail(err, ERR_USAGE, "a partition of %s needs %zu values, one for each key, not %zu",
                    t->name.text, keys->child_count, json_array_size(values));
    bool ok = true;
    for (size_t i = 0; ok && i < keys->child_count; i++)
        ok = add_folder(&keys->children[i], json_string_value(json_array_get(values, i)), out, err);
    return ok;
}

json_t *glue_partition_values(const table_def *t, const char *path) {
    json_t *values = json_array();
    buf text = {0};
    for (size_t i = 0; i < t->partition_keys.child_count; i++) {
        text.len = 0;
        hive_unescape(hive_find_value(span_of(path), span_of(t->partition_keys.children[i].name)),
                      &text);
        json_array_append_new(values, json_string(buf_text(&text)));
    }
    buf_free(&text);
    return values;
}

json_t *glue_partition_input(const lake *l, const table_def *t, json_t *table_input,
                             const partition_row *p) {
    json_t *input = p->glue ? json_loads(p->glue, 0, NULL)
                            : json_pack("{so}", "Values", glue_partition_values(t, p->path));
    json_t *storage = json_object_get(input, "StorageDescriptor");
    if (!storage) {
        storage = json_object();
        json_object_set_new(input, "StorageDescriptor", storage);
    }
    if (!json_object_get(storage, "Location")) {
        char *table = lake_location(l, t), *location = partition_location(p, table);
        char *closed = text_format("%s/", location);
        json_object_set_new(storage, "Location", glue_location_url(closed));
        free(closed);
        free(location);
        free(table);
    }
    if (!json_object_get(storage, "SerdeInfo"))
        json_object_update_missing(storage, json_object_get(table_input, "StorageDescriptor"));
    return input;
}
