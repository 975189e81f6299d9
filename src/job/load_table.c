#include "job/load_table.h"

#include "base/memory.h"
#include "schema/naming.h"
#include "schema/text.h"
#include "store/store.h"
#include "table/conversion.h"
#include "table/location.h"

static bool refuse_type(const field *has, const field *wanted, const char *path, error *err) {
    buf a = {0}, b = {0};
    type_print(has, &a);
    type_print(wanted, &b);
    fail(err, ERR_USAGE, "%s is %.300s in the table, not %.300s", path, buf_text(&a), buf_text(&b));
    buf_free(&a);
    buf_free(&b);
    return false;
}

/* Appends the fields that `into` lacks, at any depth. Those that both have must agree. */
static bool add_fields(field *into, const field *from, const char *path, error *err) {
    if (into->kind != from->kind || into->precision != from->precision ||
        into->scale != from->scale)
        return refuse_type(into, from, path, err);
    bool ok = true;
    for (size_t i = 0; ok && i < from->child_count; i++) {
        const field *wanted = &from->children[i];
        field *has = field_counterpart(into, wanted);
        char *inner = text_format("%s%s%s", path, *path ? "." : "", wanted->name);
        /* Keys that differ only in case may be two columns. */
        if (has && field_counterpart(from, has) == wanted)
            ok = add_fields(has, wanted, inner, err);
        else if (field_find(into, wanted->name))
            ok = fail(err, ERR_USAGE, "the table has a column %s, for another key", inner);
        else
            field_add_copy(into, wanted);
        free(inner);
    }
    return ok;
}

/* Renames declared fields as inference would have named them. */
static void make_hive_safe(field *parent) {
    for (size_t i = 0; i < parent->child_count; i++) {
        field *f = &parent->children[i];
        char *safe = text_copy(f->name);
        name_make_hive_safe(safe);
        char *name = text_copy(safe);
        bool changes = strcmp(safe, f->name) != 0;
        for (unsigned number = 2; changes && (field_find(parent, name) ||
                                              span_equal_fold(span_of(name), SPAN(EXTRA_COLUMN)));
             number++) {
            free(name);
            name = text_format("%s_%u", safe, number);
        }
        if (changes)
            field_rename(f, name);
        free(name);
        free(safe);
        make_hive_safe(f);
    }
}

static bool check_same(const table_def *t, const char *flag, const char *given, const char *stored,
                       error *err) {
    if (!given || (stored && strcmp(given, stored) == 0))
        return true;
    return fail(
        err, ERR_USAGE,
        "--%s %s contradicts table %s, which was created %s --%s%s%s: leave the option out, "
        "or use a new table",
        flag, given, t->name.text, stored ? "with" : "without", flag, stored ? " " : "",
        stored ? stored : "");
}

/* NULL for none. */
static char *join_partition_by(partition_options options) {
    buf text = {0};
    for (size_t i = 0; i < options.by_count; i++)
        buf_printf(&text, "%s%s", i ? " --partition-by " : "", options.by[i]);
    char *joined = options.by_count ? text_copy(buf_text(&text)) : NULL;
    buf_free(&text);
    return joined;
}

static bool check_agreement(const lake *l, const table_def *t, const char *location,
                            const conversion_settings *settings, const conversion *given,
                            error *err) {
    char *given_by = join_partition_by(given->options.partitions);
    char *stored_by = join_partition_by(table_partition_options(t));
    char *given_location = location ? store_resolve(location, err) : NULL;
    char *stored_location = lake_location(l, t);
    bool ok = (!location || given_location) &&
              check_same(t, "location", given_location, stored_location, err) &&
              check_same(t, "partition-by", given_by, stored_by, err) &&
              check_same(t, "partition-time", settings->partition_time, t->partition_time, err) &&
              check_same(t, "prefix", settings->prefix, t->prefix, err) &&
              check_same(t, "timezone", settings->timezone, t->timezone, err) &&
              check_same(t, "compression", settings->compression, codec_name(t->compression), err);
    free(given_by);
    free(stored_by);
    free(given_location);
    free(stored_location);
    return ok;
}

static void define(table_def *t, const table_name *name, const conversion_settings *settings,
                   codec compression) {
    *t = (table_def){
        .name = *name,
        .schema.kind = TYPE_STRUCT,
        .declared.kind = TYPE_STRUCT,
        .evolves = !settings->schema || settings->evolve,
        .partition_time = text_copy(settings->partition_time),
        .prefix = text_copy(settings->prefix),
        .timezone = text_copy(settings->timezone ? settings->timezone : "UTC"),
        .compression = compression,
    };
    for (size_t i = 0; i < settings->partition_by.count; i++)
        *PUSH(t->partition_by, t->partition_by_count) = text_copy(settings->partition_by.items[i]);
}

bool load_target_open(load_target *t, lake *l, const table_name *name, const char *location,
                      const conversion_settings *settings, const conversion *given, error *err) {
    table_def *table = &t->table;
    bool exists = catalog_get_table(l->catalog, name, table, err);
    if (!exists && err->code != ERR_NOT_FOUND)
        return false;
    if (exists && table->glue)
        return fail(err, ERR_USAGE,
                    "the table %s was made through Glue, and only Firehose streams write to it: "
                    "send the records to its stream, or choose another table",
                    name->text);
    if (!exists)
        define(table, name, settings, given->options.compression);
    if (!(exists ? check_agreement(l, table, location, settings, given, err)
                 : location_choose(l, table, location, err)))
        return false;

    t->schema = field_copy(&table->schema);
    t->declared = field_copy(&table->declared);
    if (settings->schema && !(add_fields(&t->schema, &given->schema, "", err) &&
                              add_fields(&t->declared, &given->schema, "", err)))
        return wrap(err, "--schema contradicts table %s", name->text);
    make_hive_safe(&t->schema);

    t->options = given->options;
    t->options.schema = exists || settings->schema ? &t->schema : NULL;
    t->options.evolve = settings->evolve || (table->evolves && !settings->schema);
    return table_set_options(table, &t->options, &t->timezone, err);
}

bool load_target_adopt(load_target *t, const convert_result *result) {
    bool differs = table_adopt(&t->table, result);
    return schema_adopt(&t->table.declared, &t->declared) || differs;
}

void load_target_close(load_target *t) {
    table_def_free(&t->table);
    field_free(&t->schema);
    field_free(&t->declared);
    zone_free(t->timezone);
    *t = (load_target){0};
}
