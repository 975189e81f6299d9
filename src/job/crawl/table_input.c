#include "job/crawl/table_input.h"

#include "base/members.h"
#include "base/memory.h"
#include "schema/merge.h"
#include "schema/naming.h"
#include "table/glue_table.h"
#include "table/storage.h"

#define CRAWLED "UPDATED_BY_CRAWLER"
#define DELIMITED_SERDE "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"

/* Hive's default, which text does not hold. */
enum { NO_DELIMITER = 1 };

void contents_of_lines(contents *c, const char *column_name) {
    *c = (contents){&format_csv, .schema.kind = TYPE_STRUCT, .csv = {NO_DELIMITER, true},
                    .is_lines = true};
    field_add(&c->schema, column_name, TYPE_STRING);
}

bool contents_of_table(contents *c, const table_def *t, error *err) {
    table_storage s;
    bool ok = storage_read(t, &s, err) &&
              (s.kind != STORAGE_ORC || fail(err, ERR_USAGE,
                                             "a crawl cannot read ORC: MSCK REPAIR "
                                             "TABLE finds its partitions"));
    *c = (contents){.format = s.kind == STORAGE_PARQUET ? &format_parquet
                              : s.kind == STORAGE_JSON  ? &format_jsonl
                                                        : &format_csv,
                    .schema = table_written_columns(t),
                    .csv = {s.separators[0], !s.header_lines},
                    .has_quotes = s.kind == STORAGE_CSV,
                    .is_lines = s.kind == STORAGE_DELIMITED && s.separators[0] == NO_DELIMITER};
    c->schema = field_copy(&c->schema);
    storage_free(&s);
    return ok;
}

/* weir describes its own CSV as quoted. Where nothing is, Hive's plain reader can keep the types.
 */
static void describe_delimited(json_t *storage, const contents *c, json_t *typed_columns) {
    json_object_set(storage, "Columns", typed_columns);
    json_object_set_new(storage, "SerdeInfo",
                        json_pack("{ss s{ss}}", "SerializationLibrary", DELIMITED_SERDE,
                                  "Parameters", "field.delim",
                                  (char[]){(char)c->csv.delimiter, 0}));
    if (c->is_lines)
        json_object_update_new(json_object_get(json_object_get(storage, "SerdeInfo"), "Parameters"),
                               json_pack("{ss}", "serialization.last.column.takes.rest", "true"));
}

static void add_mappings(json_t *storage, const contents *c) {
    json_t *serde = json_object_get(storage, "SerdeInfo");
    if (c->mappings && !json_object_get(serde, "Parameters"))
        json_object_set_new(serde, "Parameters", json_object());
    if (c->mappings)
        json_object_update_missing(json_object_get(serde, "Parameters"), c->mappings);
}

json_t *crawled_table_input(const lake *l, const table_name *name, const char *location,
                            const contents *c, const field *keys) {
    table_def t = {.name = *name,
                   .location = (char *)location,
                   .file_schema = field_copy(&c->schema),
                   .partition_keys = *keys,
                   .format = &format_parquet,
                   .csv = c->csv};
    for (size_t i = t.file_schema.child_count; i--;) {
        field *f = &t.file_schema.children[i];
        /* CSV goes by position, so there it has to stay. */
        if (field_find(keys, f->name) && c->format == &format_csv)
            field_rename_numbered(f, &t.file_schema, keys);
        else if (field_find(keys, f->name))
            field_remove(&t.file_schema, i);
    }
    json_t *typed = glue_table_input(l, &t);
    t.format = c->format;
    json_t *definition = glue_table_input(l, &t),
           *storage = json_object_get(definition, "StorageDescriptor");
    if (c->format == &format_csv && !c->has_quotes)
        describe_delimited(storage, c,
                           json_object_get(json_object_get(typed, "StorageDescriptor"), "Columns"));
    add_mappings(storage, c);
    json_object_set_new(storage, "Location", json_sprintf("%s/", location));
    json_object_set_new(json_object_get(definition, "Parameters"), CRAWLED, json_string("weir"));
    json_decref(typed);
    field_free(&t.file_schema);
    return definition;
}

/* A column that is there already keeps its comment. */
static void update_columns(json_t *columns, const json_t *found) {
    for (size_t i = 0; i < json_array_size(found); i++) {
        json_t *now = json_array_get(found, i), *known = NULL;
        for (size_t k = 0; !known && k < json_array_size(columns); k++)
            if (span_equal_fold(span_of(member_text(json_array_get(columns, k), "Name")),
                                span_of(member_text(now, "Name"))))
                known = json_array_get(columns, k);
        if (known)
            json_object_set(known, "Type", json_object_get(now, "Type"));
        else
            json_array_append(columns, now);
    }
}

json_t *crawled_table_update(const lake *l, const table_def *t, const contents *c) {
    json_t *definition = glue_table_input(l, t),
           *storage = json_object_get(definition, "StorageDescriptor");
    bool is_crawled = json_object_get(json_object_get(definition, "Parameters"), CRAWLED);
    field before = table_written_columns(t);
    contents now = *c;
    now.schema = field_copy(is_crawled ? &c->schema : &before);
    now.has_quotes &= is_crawled;
    if (!is_crawled)
        schema_extend(&now.schema, &c->schema, false);
    json_t *found = crawled_table_input(l, &t->name, "", &now, &t->partition_keys);
    const json_t *found_storage = json_object_get(found, "StorageDescriptor");
    bool gains_quotes = now.has_quotes && storage_kind_of(definition) != STORAGE_CSV;
    json_t *old = json_deep_copy(definition);
    if (gains_quotes || !schema_is_same(&before, &now.schema))
        update_columns(json_object_get(storage, "Columns"),
                       json_object_get(found_storage, "Columns"));
    if (gains_quotes)
        json_object_set(storage, "SerdeInfo", json_object_get(found_storage, "SerdeInfo"));
    if (strcasestr(member_text(json_object_get(storage, "SerdeInfo"), "SerializationLibrary"),
                   "openx"))
        add_mappings(storage, c);
    if (json_equal(old, definition)) {
        json_decref(definition);
        definition = NULL;
    }
    json_decref(old);
    json_decref(found);
    field_free(&now.schema);
    return definition;
}
