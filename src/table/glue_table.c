#include "table/glue_table.h"

#include <inttypes.h>
#include <strings.h>

#include "base/file.h"
#include "base/members.h"
#include "base/memory.h"
#include "schema/naming.h"
#include "schema/text.h"
#include "store/buckets.h"
#include "store/store.h"
#include "table/glue_storage.h"
#include "table/projection.h"
#include "table/storage.h"

#define FILE_SCHEME "file://"
#define REQUIRE_FILTER "require_partition_filter"
#define LOCATION_TEMPLATE "storage.location.template"

enum { MAX_FIELDS = 10000, MAX_KEYS = 100 };

static bool read_column(const json_t *given, field *out, error *err) {
    const char *name = member_text(given, "Name"), *type = member_text(given, "Type");
    if (!*name || !*type)
        return fail(err, ERR_USAGE, "each needs a Name and a Type");
    if (!type_parse(span_of(type), out, err))
        return wrap(err, "the type of %.80s", name);
    out->name = text_copy(name);
    for (char *c = out->name; *c; c++)
        *c = (char)ascii_lower((uint8_t)*c);
    return true;
}

static bool read_columns(const json_t *parent, const char *member, siblings *taken, field *out,
                         error *err) {
    const json_t *list = json_object_get(parent, member);
    *out = (field){.kind = TYPE_STRUCT};
    bool ok = !list || json_is_array(list) || fail(err, ERR_USAGE, "it must be a list");
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        field entry = {0};
        ok = read_column(json_array_get(list, i), &entry, err) &&
             siblings_admit(taken, field_add_copy(out, &entry), err);
        field_free(&entry);
    }
    return ok || wrap(err, "%s", member);
}

static bool check_keys(const field *keys, error *err) {
    for (size_t i = 0; i < keys->child_count; i++) {
        const field *key = &keys->children[i];
        if (type_is_nested(key->kind) || key->kind == TYPE_BINARY)
            return fail(err, ERR_USAGE, "PartitionKeys: %s is of a type that cannot name a folder",
                        key->name);
    }
    return !field_find(keys, EXTRA_COLUMN) ||
           fail(err, ERR_USAGE, "PartitionKeys: " EXTRA_COLUMN " is weir's own column");
}

static size_t count_fields(const field *parent) {
    size_t count = parent->child_count;
    for (size_t i = 0; i < parent->child_count; i++)
        count += count_fields(&parent->children[i]);
    return count;
}

static bool check_size(const table_def *t, error *err) {
    if (t->partition_keys.child_count > MAX_KEYS)
        return fail(err, ERR_USAGE, "PartitionKeys: there can be %d at most", MAX_KEYS);
    return count_fields(&t->schema) <= MAX_FIELDS ||
           fail(err, ERR_USAGE, "Columns: there can be %d at most, with the fields inside them",
                MAX_FIELDS);
}

static bool check_parameters(json_t *parameters, error *err) {
    const char *odd = member_not_text(parameters);
    if (odd)
        return fail(err, ERR_USAGE, "Parameters: %.200s must be a string", odd);
    return !parameters || json_is_object(parameters) ||
           fail(err, ERR_USAGE, "Parameters must be an object");
}

bool glue_check_shape(json_t *input, error *err) {
    const json_t *storage = json_object_get(input, "StorageDescriptor");
    return check_parameters(json_object_get(input, "Parameters"), err) &&
           (!storage || json_is_object(storage) ||
            fail(err, ERR_USAGE, "StorageDescriptor must be an object"));
}

static bool is_granted(const char *location, location_rule rule) {
    if (span_starts_with(span_of(location), SPAN(FILE_SCHEME)))
        location += strlen(FILE_SCHEME);
    return !rule.is_confined || (rule.granted && path_is_within(location, rule.granted));
}

/* Dots and links can lead out of a granted folder, so it is checked again once resolved. */
static char *resolve(const char *given, location_rule rule, error *err) {
    char *location = is_granted(given, rule) || store_check_allowed(given, err)
                         ? store_resolve(given, err)
                         : NULL;
    if (location && (is_granted(location, rule) ||
                     store_check_allowed(is_bucket_url(location) ? location : given, err)))
        return location;
    free(location);
    err->code = ERR_USAGE;
    return NULL;
}

json_t *glue_location_url(const char *location) {
    return json_sprintf("%s%s", is_bucket_url(location) ? "" : FILE_SCHEME, location);
}

char *glue_location_read(json_t *storage, location_rule rule, error *err) {
    char *location = resolve(member_text(storage, "Location"), rule, err);
    if (!location)
        wrap(err, "Location");
    else if (!is_bucket_url(location))
        json_object_set_new(storage, "Location", glue_location_url(location));
    return location;
}

/* Athena follows the template wherever it leads, so then that is where the table is. A local one
 * is rewritten as an absolute path. */
static bool follow_template(table_def *t, const char *template, json_t *input, location_rule rule,
                            error *err) {
    const char *key = strstr(template, "${"),
               *slash = memrchr(template, '/', (size_t)(key - template));
    if (!slash)
        return fail(err, ERR_USAGE, "it must start with a folder");
    char *start = text_from_span((span){(const uint8_t *)template, (size_t)(slash - template)});
    char *folder = resolve(start, rule, err);
    free(start);
    if (!folder)
        return false;
    if (!is_bucket_url(folder))
        json_object_set_new(json_object_get(input, "Parameters"), LOCATION_TEMPLATE,
                            json_sprintf("%s%s", folder, slash));
    if (!t->location || !path_is_within(folder, t->location)) {
        free(t->location);
        t->location = text_copy(folder);
    }
    free(folder);
    return true;
}

static void keep_input(table_def *t, const json_t *input) {
    free(t->glue);
    t->glue = allocated(json_dumps(input, JSON_COMPACT));
}

static bool read_location(table_def *t, json_t *input, location_rule rule, error *err) {
    json_t *storage = json_object_get(input, "StorageDescriptor");
    if (*member_text(storage, "Location") &&
        !(t->location = glue_location_read(storage, rule, err)))
        return false;
    keep_input(t, input);
    projection p;
    bool ok = projection_read(t, &p, err) && projection_check_listable(&p, err) &&
              (!p.template || follow_template(t, p.template, input, rule, err) ||
               wrap(err, LOCATION_TEMPLATE));
    projection_free(&p);
    keep_input(t, input);
    if (!t->location)
        t->location = text_copy(NO_LOCATION);
    return ok;
}

static void add_extra(table_def *t) {
    field_add(&t->file_schema, EXTRA_COLUMN, TYPE_STRING)->id = EXTRA_FIELD_ID;
}

static void derive_schemas(table_def *t) {
    schema_assign_ids(&t->schema);
    field_free(&t->file_schema);
    field_free(&t->declared);
    t->file_schema = field_copy(&t->schema);
    t->declared = field_copy(&t->schema);
    add_extra(t);
}

static bool read_requirement(const json_t *input, table_def *t, error *err) {
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(input, "Parameters"), name, value) {
        if (strcasecmp(name, REQUIRE_FILTER) != 0)
            continue;
        t->requires_filter = strcasecmp(json_string_value(value), "true") == 0;
        if (!t->requires_filter && strcasecmp(json_string_value(value), "false") != 0)
            return fail(err, ERR_USAGE, REQUIRE_FILTER " must be true or false");
    }
    return true;
}

bool glue_table_read(const char *database, json_t *input, location_rule rule, table_def *out,
                     error *err) {
    const format *held = storage_format(storage_kind_of(input));
    *out = (table_def){.timezone = text_copy("UTC"),
                       .format = held ? held : &format_parquet,
                       .compression = CODEC_SNAPPY,
                       .is_foreign = !held};
    const json_t *storage = json_object_get(input, "StorageDescriptor");
    siblings taken = {0};
    bool ok = table_name_join(database, member_text(input, "Name"), &out->name, err) &&
              glue_check_shape(input, err) && read_requirement(input, out, err) &&
              read_columns(storage, "Columns", &taken, &out->schema, err) &&
              read_columns(input, "PartitionKeys", &taken, &out->partition_keys, err) &&
              check_keys(&out->partition_keys, err) && check_size(out, err);
    siblings_free(&taken);
    const field *extra = ok ? field_find(&out->schema, EXTRA_COLUMN) : NULL;
    out->declares_extra = extra != NULL;
    if (extra && held == &format_orc && extra != &out->schema.children[out->schema.child_count - 1])
        return fail(err, ERR_USAGE,
                    "Columns: " EXTRA_COLUMN " must be the last, as it is in ORC files");
    if (!ok || !schema_drop_extra(&out->schema, err))
        return false;
    derive_schemas(out);
    json_t *settled = json_deep_copy(input);
    ok = read_location(out, settled, rule, err);
    json_decref(settled);
    return ok;
}

/* The caller frees it. Hive's types have no place for the keys of renamed fields. */
static char *hive_type(const field *f) {
    field copy = field_copy(f);
    buf text = {0};
    field_forget_keys(&copy);
    type_print(&copy, &text);
    char *type = text_copy(buf_text(&text));
    buf_free(&text);
    field_free(&copy);
    return type;
}

static bool has_same_type(const field *a, const field *b) {
    return a->kind == b->kind && a->precision == b->precision && a->scale == b->scale;
}

/* Whether `wanted` has all of `has`, with the same or wider types, at every depth. */
static bool check_only_grows(const field *has, const field *wanted, bool may_widen,
                             const char *path, error *err) {
    if (!wanted)
        return fail(err, ERR_USAGE, "%s cannot be removed", path);
    if (!(may_widen ? type_reads_as : has_same_type)(has, wanted)) {
        char *from = hive_type(has), *to = hive_type(wanted);
        fail(err, ERR_USAGE, "%s cannot change from %.300s to %.300s", path, from, to);
        free(from);
        free(to);
        return false;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < has->child_count; i++) {
        const field *child = &has->children[i];
        if (child->id == EXTRA_FIELD_ID)
            continue;
        char *inner = text_format("%s%s%s", path, *path ? "." : "", child->name);
        ok = check_only_grows(child, field_find(wanted, child->name), may_widen, inner, err);
        free(inner);
    }
    return ok;
}

bool glue_has_same_keys(const table_def *one, const table_def *other) {
    const field *a = &one->partition_keys, *b = &other->partition_keys;
    bool is_same = a->child_count == b->child_count;
    for (size_t i = 0; is_same && i < a->child_count; i++)
        is_same = has_same_type(&a->children[i], &b->children[i]) &&
                  strcasecmp(a->children[i].name, b->children[i].name) == 0;
    return is_same;
}

static bool check_files_fit(const table_def *stored, const table_def *wanted, error *err) {
    bool is_orc = stored->format == &format_orc;
    if (wanted->is_foreign != stored->is_foreign || wanted->format != stored->format)
        return fail(err, ERR_USAGE, "the format must stay %s",
                    stored->is_foreign ? "text"
                    : is_orc           ? "ORC"
                                       : "Parquet");
    if (strcmp(stored->location, wanted->location) != 0)
        return fail(err, ERR_USAGE, "Location cannot change");
    if (!glue_has_same_keys(stored, wanted))
        return fail(err, ERR_USAGE, "PartitionKeys cannot change");
    field written = table_written_columns(stored);
    return check_only_grows(&stored->file_schema, &wanted->schema, stored->glue, "", err) &&
           (!is_orc || field_lines_up(&written, &wanted->file_schema) ||
            fail(err, ERR_USAGE, "ORC is read by position, so no column or field can move"));
}

/* Gives each field the id of its namesake, or none. */
static void inherit_ids(field *f, const field *earlier) {
    f->id = earlier ? earlier->id : 0;
    for (size_t i = 0; i < f->child_count; i++)
        inherit_ids(&f->children[i], earlier ? field_find(earlier, f->children[i].name) : NULL);
}

static void add_new_fields(field *into, const field *from) {
    for (size_t i = 0; i < from->child_count; i++) {
        field *has = field_find(into, from->children[i].name);
        if (has)
            add_new_fields(has, &from->children[i]);
        else
            inherit_ids(field_add_copy(into, &from->children[i]), NULL);
    }
}

/* A file's column may have another name than the record's field, but it has the same id. */
static bool grow_own_table(table_def *t, const field *columns, error *err) {
    field *files = &t->file_schema;
    field_remove(files, files->child_count - 1);
    for (size_t i = 0; i < columns->child_count; i++) {
        const field *wanted = &columns->children[i];
        field *entry = field_find(files, wanted->name);
        if (!entry) {
            for (size_t k = 0; k < t->schema.child_count; k++)
                if (span_equal_fold(field_key(&t->schema.children[k]), span_of(wanted->name)))
                    return fail(err, ERR_USAGE, "the key %s already fills a column", wanted->name);
            inherit_ids(field_add_copy(&t->declared, wanted), NULL);
            field *added = field_add_copy(&t->schema, wanted);
            inherit_ids(added, NULL);
            schema_assign_ids(&t->schema);
            field_add_copy(files, added);
            continue;
        }
        field *source = field_find_id(&t->schema, entry->id);
        add_new_fields(source, wanted);
        schema_assign_ids(&t->schema);
        add_new_fields(entry, wanted);
        inherit_ids(entry, source);
    }
    add_extra(t);
    return true;
}

bool glue_table_change(table_def *stored, const table_def *wanted, bool has_files, error *err) {
    if (!stored->glue && (stored->format != &format_parquet || table_is_reshaped(stored)))
        return fail(err, ERR_USAGE,
                    "the table %s reshapes its records or is not Parquet, so only its loads and "
                    "streams change it",
                    stored->name.text);
    if ((has_files || !stored->glue) && !check_files_fit(stored, wanted, err))
        return wrap(err, "the table %s %s, so its columns can only grow", stored->name.text,
                    has_files ? "has files" : "was not made through Glue");
    stored->requires_filter = wanted->requires_filter;
    if (!stored->glue)
        return grow_own_table(stored, &wanted->schema, err);
    field earlier = stored->schema;
    stored->schema = field_copy(&wanted->schema);
    inherit_ids(&stored->schema, &earlier);
    field_free(&earlier);
    derive_schemas(stored);
    field_free(&stored->partition_keys);
    stored->partition_keys = field_copy(&wanted->partition_keys);
    free(stored->glue);
    stored->glue = text_copy(wanted->glue);
    free(stored->location);
    stored->location = text_copy(wanted->location);
    stored->declares_extra = wanted->declares_extra;
    stored->format = wanted->format;
    stored->is_foreign = wanted->is_foreign;
    return true;
}

json_t *glue_describe_columns(const field *schema) {
    json_t *list = json_array();
    for (size_t i = 0; i < schema->child_count; i++) {
        char *type = hive_type(&schema->children[i]);
        json_array_append_new(list,
                              json_pack("{ss ss}", "Name", schema->children[i].name, "Type", type));
        free(type);
    }
    return list;
}

json_t *glue_table_input(const lake *l, const table_def *t) {
    if (t->glue)
        return json_loads(t->glue, 0, NULL);
    char *location = lake_location(l, t);
    json_t *input =
        json_pack("{ss ss s{ss} so s{so so*}}", "Name", t->name.table, "TableType",
                  "EXTERNAL_TABLE", "Parameters", "EXTERNAL", "TRUE", "PartitionKeys",
                  glue_describe_columns(&t->partition_keys), "StorageDescriptor", "Columns",
                  glue_describe_columns(&t->file_schema), "Location", glue_location_url(location));
    free(location);
    if (t->requires_filter)
        json_object_set_new(json_object_get(input, "Parameters"), REQUIRE_FILTER,
                            json_string("true"));
    glue_describe_format(t, input);
    return input;
}

/* Glue counts a table's versions from 0. */
json_t *glue_version_id(const table_def *t) {
    return json_sprintf("%" PRId64, t->schema_version - 1);
}
