#include "query/view_text.h"

#include "base/base64.h"
#include "base/members.h"
#include "base/memory.h"
#include "query/sql_text.h"
#include "schema/text.h"

#define VIEW_START "/* Presto View: "
#define VIEW_END " */"
#define DIALECT_PARAMETER "weir.dialect"
/* Trino would run DuckDB's SQL with its own meaning of `/` and more, so it is given none. */
#define ONLY_FOR_WEIR                                                                              \
    "SELECT * FROM \"this view is in the dialect of duckdb, which only weir reads\""

bool table_is_view(const table_def *t) {
    if (!t->glue || !strstr(t->glue, "VIRTUAL_VIEW"))
        return false;
    json_t *input = json_loads(t->glue, 0, NULL);
    bool is_view = strcmp(member_text(input, "TableType"), "VIRTUAL_VIEW") == 0;
    json_decref(input);
    return is_view;
}

static json_t *decode(const char *text) {
    const char *end = strstr(text, VIEW_END);
    if (!span_starts_with(span_of(text), SPAN(VIEW_START)) || end < text + strlen(VIEW_START))
        return NULL;
    buf bytes = {0};
    buf_add(&bytes, text + strlen(VIEW_START), (size_t)(end - text) - strlen(VIEW_START));
    size_t len;
    json_t *definition = base64_decode(buf_span(&bytes), bytes.ptr, &len)
                             ? json_loadb((const char *)bytes.ptr, len, 0, NULL)
                             : NULL;
    buf_free(&bytes);
    return definition;
}

bool view_text_read(const table_def *view, view_text *out, error *err) {
    json_t *input = json_loads(view->glue, 0, NULL);
    json_t *definition = decode(member_text(input, "ViewOriginalText"));
    bool is_duckdb = strcmp(member_text(json_object_get(input, "Parameters"), DIALECT_PARAMETER),
                            dialect_names[DIALECT_DUCKDB]) == 0;
    const char *schema = member_text(definition, "schema");
    *out = (view_text){
        .sql = text_copy(member_text(definition, is_duckdb ? "duckdbSql" : "originalSql")),
        .dialect = is_duckdb ? DIALECT_DUCKDB : DIALECT_ATHENA,
        .database = text_copy(*schema ? schema : view->name.database),
        .columns = json_incref(json_object_get(definition, "columns"))};
    json_decref(definition);
    json_decref(input);
    return *out->sql ||
           fail(err, ERR_INPUT, "its text is not in the encoding of Athena's and Trino's views");
}

void view_text_free(view_text *v) {
    free(v->sql);
    free(v->database);
    json_decref(v->columns);
    *v = (view_text){0};
}

void add_trino_type(buf *out, const field *type) {
    static const char *const others[TYPE_STRUCT + 1] = {
        [TYPE_STRING] = "varchar",   [TYPE_INT] = "integer", [TYPE_FLOAT] = "real",
        [TYPE_BINARY] = "varbinary", [TYPE_STRUCT] = "row",
    };
    buf_add_text(out, others[type->kind] ? others[type->kind] : type_name(type->kind));
    if (type->kind == TYPE_DECIMAL)
        buf_printf(out, "(%d,%d)", type->precision, type->scale);
    for (size_t i = 0; i < type->child_count; i++) {
        buf_add_byte(out, i ? ',' : '(');
        if (type->kind == TYPE_STRUCT) {
            sql_add_name(out, type->children[i].name);
            buf_add_byte(out, ' ');
        }
        add_trino_type(out, &type->children[i]);
    }
    if (type->child_count)
        buf_add_byte(out, ')');
}

static json_t *describe_columns(const field *columns) {
    json_t *list = json_array();
    buf type = {0};
    for (size_t i = 0; i < columns->child_count; i++) {
        type.len = 0;
        add_trino_type(&type, &columns->children[i]);
        json_array_append_new(
            list, json_pack("{ss ss}", "name", columns->children[i].name, "type", buf_text(&type)));
    }
    buf_free(&type);
    return list;
}

json_t *view_text_input(const table_name *name, span sql, sql_dialect dialect, const char *database,
                        const field *columns) {
    bool is_duckdb = dialect == DIALECT_DUCKDB;
    json_t *definition =
        json_pack("{ss% ss ss so sb}", is_duckdb ? "duckdbSql" : "originalSql", sql.ptr, sql.len,
                  "catalog", "awsdatacatalog", "schema", database, "columns",
                  describe_columns(columns), "runAsInvoker", 1);
    if (!definition)
        return NULL;
    if (is_duckdb)
        json_object_set_new(definition, "originalSql", json_string(ONLY_FOR_WEIR));
    char *json = allocated(json_dumps(definition, JSON_COMPACT));
    buf text = {0};
    buf_add_text(&text, VIEW_START);
    base64_add(&text, span_of(json));
    buf_add_text(&text, VIEW_END);
    json_t *input =
        json_pack("{ss ss ss ss s{ss ss ss*} s[] s{s{}}}", "Name", name->table, "TableType",
                  "VIRTUAL_VIEW", "ViewOriginalText", buf_text(&text), "ViewExpandedText",
                  "/* Presto View */", "Parameters", "presto_view", "true", "comment",
                  "Presto View", DIALECT_PARAMETER, is_duckdb ? dialect_names[dialect] : NULL,
                  "PartitionKeys", "StorageDescriptor", "SerdeInfo");
    buf_free(&text);
    free(json);
    json_decref(definition);
    return input;
}
