/* Where a statement's files go. They are staged under Hive's folders. */
#include "base/file.h"
#include "base/memory.h"
#include "catalog/partitions.h"
#include "job/ddl/target.h"
#include "table/feeding.h"
#include "table/key_text.h"

/* `3` beside a load's `03` would be another partition, which month = '03' would miss. */
static bool check_time_folders(const table_def *t, const char *folders, error *err) {
    const field *keys = &t->partition_keys;
    for (size_t i = t->partition_by.count; t->partition_time && i < keys->child_count; i++) {
        span value = hive_find_value(span_of(folders), span_of(keys->children[i].name));
        size_t digits = i == t->partition_by.count ? 4 : 2;
        if (!span_equal(value, SPAN(NULL_PARTITION)) &&
            (value.len != digits || strspn((const char *)value.ptr, "0123456789") != digits))
            return fail(err, ERR_INPUT, "the time folder %s takes %zu digits, not '%.*s'",
                        keys->children[i].name, digits, SPAN_ARG(value));
    }
    return true;
}

typedef struct {
    const char *path, *table_location;
    char *location;
} partition_lookup;

static bool note_location(void *context, const partition_row *p) {
    partition_lookup *wanted = context;
    if (strcmp(p->path, wanted->path) == 0)
        wanted->location = partition_location(p, wanted->table_location);
    return false;
}

static bool place_registered(const feeding *f, lake *l, staged_file *staged, error *err) {
    partition_lookup found = {staged->partition, f->location};
    bool ok =
        catalog_visit_partitions(l->catalog, f->table.id, found.path, note_location, &found, err);
    if (ok && found.location && !path_is_within(found.location, f->location))
        ok = fail(err, ERR_INPUT,
                  "INSERT into the partition %s is not supported: it lies in %s, outside the "
                  "table's location",
                  found.path, found.location);
    if (ok && found.location) {
        char *address = text_format("%s/%s", found.location, path_name(staged->key));
        free(staged->key);
        staged->key = text_copy(address + strlen(f->location) + 1);
        free(address);
    }
    free(found.location);
    return ok;
}

static void add_projected_folder(const feeding *f, const char *folders, buf *out) {
    const field *keys = &f->table.partition_keys;
    const char *rest = f->projection.template;
    if (!rest)
        buf_printf(out, "%s/", f->location);
    for (size_t i = 0; rest ? *rest : i < keys->child_count; i++) {
        if (rest && !span_starts_with(span_of(rest), SPAN("${"))) {
            buf_add_byte(out, (uint8_t)*rest++);
            continue;
        }
        size_t key = rest ? projection_take_key(keys, &rest) : i;
        buf text = {0}, spelled = {0};
        hive_unescape(hive_find_value(span_of(folders), span_of(keys->children[key].name)), &text);
        projection_spell_value(&f->projection, key, buf_span(&text), &spelled);
        if (rest)
            buf_add_span(out, buf_span(&spelled));
        else
            hive_add_folder(out, keys->children[key].name, buf_span(&spelled));
        buf_free(&text);
        buf_free(&spelled);
    }
}

/* An integer's value is the same with the zeros that its projection adds. */
static bool has_same_values(const field *keys, const char *one, const char *other) {
    bool is_same = true;
    for (const field *key = keys->children; is_same && key < keys->children + keys->child_count;
         key++) {
        span a = hive_find_value(span_of(one), span_of(key->name)),
             b = hive_find_value(span_of(other), span_of(key->name));
        int64_t x, y;
        is_same = span_equal(a, b) || (key->kind != TYPE_STRING && key_text_to_integer(a, &x) &&
                                       key_text_to_integer(b, &y) && x == y);
    }
    return is_same;
}

static bool leaves_folder(const char *key) {
    return *key == '.' || *key == '/' || strstr(key, "/.") || strstr(key, "//");
}

/* Reading the address again shows whether a query would find these values there. */
static bool place_projected(const feeding *f, staged_file *staged, error *err) {
    buf address = {0};
    add_projected_folder(f, staged->partition, &address);
    buf_add_text(&address, path_name(staged->key));
    object_place place;
    bool is_found = feeding_place(f, buf_text(&address), &place) && !place.is_out_of_range &&
                    has_same_values(&f->table.partition_keys, place.partition, staged->partition) &&
                    !leaves_folder(place.key);
    if (!is_found)
        fail(err, ERR_INPUT, "the projection of %s has no partition %s", f->table.name.text,
             staged->partition);
    free(staged->key);
    free(staged->partition);
    staged->key = place.key;
    staged->partition = place.partition;
    buf_free(&address);
    return is_found;
}

bool target_place_files(const write_target *t, lake *l, convert_result *staged, error *err) {
    const table_def *table = &t->table;
    feeding f = {.table = *table, .location = lake_location(l, table)};
    bool has_folders = table->glue && table->partition_keys.child_count;
    bool ok = !has_folders || projection_read(table, &f.projection, err);
    for (size_t i = 0; ok && i < staged->file_count; i++) {
        staged_file *each = &staged->files[i];
        each->partition = text_from_span((span){(const uint8_t *)each->key, each->partition_len});
        ok = !has_folders              ? check_time_folders(table, each->partition, err)
             : f.projection.is_enabled ? place_projected(&f, each, err)
                                       : place_registered(&f, l, each, err);
    }
    projection_free(&f.projection);
    free(f.location);
    return ok;
}
