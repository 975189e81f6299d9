#include "job/ddl/definition_text.h"

#include "base/members.h"
#include "base/memory.h"
#include "job/ddl/reader.h"
#include "query/sql_text.h"
#include "query/view_text.h"
#include "schema/text.h"
#include "table/glue_partition.h"
#include "table/glue_table.h"

enum { PARTITIONS_A_STATEMENT = 100 };

static void add_table_name(buf *out, const table_name *name, void (*add)(buf *, const char *)) {
    add(out, name->database);
    buf_add_byte(out, '.');
    add(out, name->table);
}

/* Fields are quoted, as Hive has many reserved words. */
static void add_type(buf *out, const field *type) {
    if (!type_is_nested(type->kind)) {
        type_print(type, out);
        return;
    }
    buf_add_text(out, type_name(type->kind));
    for (size_t i = 0; i < type->child_count; i++) {
        buf_add_byte(out, i ? ',' : '<');
        if (type->kind == TYPE_STRUCT) {
            ddl_add_name(out, type->children[i].name);
            buf_add_byte(out, ':');
        }
        add_type(out, &type->children[i]);
    }
    buf_add_byte(out, '>');
}

static void add_clause(buf *out, const char *start, const char *value) {
    if (!*value)
        return;
    buf_add_text(out, start);
    ddl_add_string(out, value);
}

static bool add_columns(buf *out, const char *start, const json_t *columns, error *err) {
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *entry = json_array_get(columns, i);
        const char *text = member_text(entry, "Type");
        field type;
        if (!type_parse(span_of(text), &type, err))
            return false;
        buf_printf(out, "%s\n  ", i ? "," : start);
        ddl_add_name(out, member_text(entry, "Name"));
        buf_add_byte(out, ' ');
        span length = span_of(text + strcspn(text, "("));
        if (type.kind == TYPE_STRING && strcasestr(text, "char(") && length.len > 2 &&
            strspn((const char *)length.ptr, "()0123456789") == length.len)
            buf_printf(out, "%schar%s", strcasestr(text, "var") ? "var" : "", length.ptr);
        else
            add_type(out, &type);
        field_free(&type);
        add_clause(out, " COMMENT ", member_text(entry, "Comment"));
    }
    buf_add_text(out, json_array_size(columns) ? ")" : "");
    return true;
}

static void add_properties(buf *out, const char *start, json_t *properties) {
    size_t before = out->len;
    const char *name;
    json_t *value;
    json_object_foreach(properties, name, value) {
        buf_printf(out, "%s\n  ", out->len > before ? "," : start);
        ddl_add_string(out, name);
        buf_add_byte(out, '=');
        ddl_add_string(out, member_text(properties, name));
    }
    buf_add_text(out, out->len > before ? ")" : "");
}

static void add_storage(buf *out, json_t *storage) {
    json_t *serde = json_object_get(storage, "SerdeInfo");
    json_t *properties = json_object_get(serde, "Parameters");
    const char *library = member_text(serde, "SerializationLibrary");
    if (strcmp(member_text(properties, "serialization.format"), "1") == 0)
        json_object_del(properties, "serialization.format");
    add_clause(out, "\nROW FORMAT SERDE\n  ", library);
    if (*library)
        add_properties(out, "\nWITH SERDEPROPERTIES (", properties);
    if (*member_text(storage, "InputFormat") && *member_text(storage, "OutputFormat")) {
        add_clause(out, "\nSTORED AS INPUTFORMAT\n  ", member_text(storage, "InputFormat"));
        add_clause(out, "\nOUTPUTFORMAT\n  ", member_text(storage, "OutputFormat"));
    }
}

static bool add_table(const lake *l, const table_def *t, buf *out, error *err) {
    json_t *input = glue_table_input(l, t), *storage = json_object_get(input, "StorageDescriptor");
    json_t *properties = json_object_get(input, "Parameters");
    buf_add_text(out, "CREATE EXTERNAL TABLE ");
    add_table_name(out, &t->name, ddl_add_name);
    bool ok = add_columns(out, "(", json_object_get(storage, "Columns"), err);
    add_clause(out, "\nCOMMENT ", member_text(properties, "comment"));
    ok = ok && add_columns(out, "\nPARTITIONED BY (", json_object_get(input, "PartitionKeys"), err);
    add_storage(out, storage);
    /* Without a word on it, Hive would take the files for text. */
    if (!t->is_foreign && !t->format->is_text && !*member_text(storage, "InputFormat") &&
        !*member_text(json_object_get(storage, "SerdeInfo"), "SerializationLibrary"))
        buf_printf(out, "\nSTORED AS %s", t->format == &format_orc ? "ORC" : "PARQUET");
    add_clause(out, "\nLOCATION\n  ", member_text(storage, "Location"));
    json_object_del(properties, "EXTERNAL");
    json_object_del(properties, "comment");
    add_properties(out, "\nTBLPROPERTIES (", properties);
    json_decref(input);
    return ok;
}

static bool add_view(const table_def *t, buf *out, error *err) {
    view_text view;
    bool ok = view_text_read(t, &view, err) || wrap(err, "the view %s", t->name.text);
    if (ok) {
        buf_add_text(out, "CREATE VIEW ");
        add_table_name(out, &t->name, sql_add_name);
        buf_printf(out, " AS\n%s", view.sql);
    }
    view_text_free(&view);
    return ok;
}

bool definition_add_create(const lake *l, const table_def *t, buf *out, error *err) {
    return table_is_view(t) ? add_view(t, out, err) : add_table(l, t, out, err);
}

typedef struct {
    const table_def *table;
    char *location;
    buf *out;
    size_t count;
} partition_writer;

static bool add_partition(void *context, const partition_row *p) {
    partition_writer *w = context;
    const field *keys = &w->table->partition_keys;
    if (w->count % PARTITIONS_A_STATEMENT == 0) {
        buf_add_text(w->out, w->count ? ";\n\nALTER TABLE " : "\nALTER TABLE ");
        add_table_name(w->out, &w->table->name, ddl_add_name);
        buf_add_text(w->out, " ADD IF NOT EXISTS");
    }
    w->count++;
    json_t *values = glue_partition_values(w->table, p->path);
    for (size_t i = 0; i < json_array_size(values); i++) {
        buf_add_text(w->out, i ? ", " : "\n  PARTITION (");
        ddl_add_name(w->out, keys->children[i].name);
        add_clause(w->out, "=", json_string_value(json_array_get(values, i)));
    }
    char *location = partition_location(p, w->location);
    json_t *url = glue_location_url(location);
    add_clause(w->out, ") LOCATION ", url ? json_string_value(url) : location);
    json_decref(url);
    json_decref(values);
    free(location);
    return true;
}

/* Each is named, since MSCK REPAIR TABLE finds only lower-case Hive folders, and also those that
 * were dropped. */
bool definition_add_partitions(const lake *l, const table_def *t, buf *out, error *err) {
    json_t *input = glue_table_input(l, t);
    const char *projects = member_text(json_object_get(input, "Parameters"), "projection.enabled");
    partition_writer w = {t, lake_location(l, t), out, 0};
    bool ok = !t->partition_keys.child_count || span_equal_fold(span_of(projects), SPAN("true")) ||
              catalog_visit_partitions(l->catalog, t->id, "", add_partition, &w, err);
    buf_add_text(out, w.count ? ";\n" : "");
    free(w.location);
    json_decref(input);
    return ok;
}
