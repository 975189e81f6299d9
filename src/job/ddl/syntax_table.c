/* Columns, and the clauses of CREATE EXTERNAL TABLE. */
#include "base/members.h"
#include "base/memory.h"
#include "job/ddl/syntax.h"
#include "schema/text.h"
#include "table/glue_storage.h"

/* What other engines allow after the type of a column that is altered. */
static const char *unsupported_clause(const ddl_reader *r) {
    static const char *const words[] = {"FIRST",   "AFTER",   "USING",
                                        "DEFAULT", "CASCADE", "RESTRICT"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (ddl_is_at(r, words[i]))
            return words[i];
    return NULL;
}

/* Passes over a type, and copies it without comments. */
static void take_type(ddl_reader *r, buf *out) {
    for (size_t depth = 0; r->kind != DDL_END && r->kind != DDL_UNFINISHED; ddl_advance(r)) {
        bool closes = ddl_is_at(r, ")") || ddl_is_at(r, ">");
        if (!depth && (closes || ddl_is_at(r, ",") || ddl_is_at(r, ";") ||
                       ddl_is_at(r, "COMMENT") || unsupported_clause(r)))
            return;
        depth = depth + (ddl_is_at(r, "(") || ddl_is_at(r, "<")) - closes;
        if (r->kind != DDL_SIGN && out->len && !strchr("(<,:", out->ptr[out->len - 1]))
            buf_add_byte(out, ' ');
        for (size_t i = 0; i < r->token.len; i++)
            buf_add_byte(out, ascii_lower(r->token.ptr[i]));
    }
}

/* In Hive's own words, whichever of their synonyms it was written in. */
static json_t *read_type(ddl_reader *r) {
    ddl_reader start = *r;
    buf written = {0}, printed = {0};
    field type = {0};
    json_t *result = NULL;
    take_type(r, &written);
    if (!written.len) {
        ddl_expected(r, "a type");
    } else if (type_parse(buf_span(&written), &type, r->err)) {
        bool has_length = (ddl_is_at(&start, "varchar (") || ddl_is_at(&start, "char (")) &&
                          !ddl_is_at(&start, "varchar ( max");
        type_print(&type, &printed);
        result = json_string(buf_text(has_length ? &written : &printed));
    } else {
        const char *cause = strstr(r->err->text, ": ") + 2; /* after the type's own line */
        memmove(r->err->text, cause, strlen(cause) + 1);
        ddl_place_error(&start);
    }
    field_free(&type);
    buf_free(&written);
    buf_free(&printed);
    return result;
}

static bool parse_type_and_comment(ddl_reader *r, json_t *entry) {
    return ddl_set(entry, "Type", read_type(r)) &&
           (!ddl_take(r, "COMMENT") || ddl_set(entry, "Comment", ddl_read_string(r)));
}

/* `(name type [COMMENT 'text'], ...)` */
static bool parse_columns(ddl_reader *r, json_t *list) {
    if (!ddl_expect(r, "("))
        return false;
    do {
        json_t *entry = json_object();
        json_array_append_new(list, entry);
        if (!ddl_set(entry, "Name", ddl_read_name(r)) || !parse_type_and_comment(r, entry))
            return false;
    } while (ddl_take(r, ","));
    return ddl_take(r, ")") || ddl_expected(r, "',' or ')'");
}

/* `column[.field]...`, whose last name becomes the entry's. */
static bool parse_path(ddl_reader *r, json_t *entry, json_t *path) {
    do {
        if (!ddl_set(entry, "Name", ddl_read_name(r)))
            return false;
        json_array_append(path, json_object_get(entry, "Name"));
    } while (ddl_take(r, "."));
    return true;
}

static json_t *start_entry(ddl_reader *r, json_t *list) {
    json_t *entry = json_pack("{s[]}", "Path");
    json_array_append_new(list, entry);
    return parse_path(r, entry, json_object_get(entry, "Path")) ? entry : NULL;
}

static bool finish_entry(ddl_reader *r, json_t *entry) {
    if (!parse_type_and_comment(r, entry))
        return false;
    if (!unsupported_clause(r))
        return true;
    fail(r->err, ERR_INPUT, "%s is not supported here", unsupported_clause(r));
    return ddl_place_error(r);
}

bool ddl_parse_added_columns(ddl_reader *r, json_t *list) {
    bool has_parentheses = ddl_take(r, "(");
    do {
        json_t *entry = start_entry(r, list);
        if (!entry || !finish_entry(r, entry))
            return false;
    } while (has_parentheses && ddl_take(r, ","));
    return !has_parentheses || ddl_take(r, ")") || ddl_expected(r, "',' or ')'");
}

bool ddl_parse_changed_column(ddl_reader *r, bool has_new_name, json_t *list) {
    json_t *entry = start_entry(r, list);
    if (!entry)
        return false;
    bool ok = has_new_name ? parse_path(r, entry, NULL)
                           : ddl_take(r, "SET DATA TYPE") || ddl_take(r, "TYPE") ||
                                 ddl_expected(r, "TYPE or SET DATA TYPE");
    return ok && finish_entry(r, entry);
}

bool ddl_parse_properties(ddl_reader *r, json_t *object) {
    bool ok = ddl_expect(r, "(");
    do {
        json_t *name = ok ? ddl_read_string(r) : NULL;
        ok = name && ddl_expect(r, "=") &&
             ddl_set(object, json_string_value(name), ddl_read_value(r));
        json_decref(name);
    } while (ok && ddl_take(r, ","));
    return ok && (ddl_take(r, ")") || ddl_expected(r, "',' or ')'"));
}

typedef struct {
    json_t *input, *storage, *serde;
    const char *usual_serde; /* of STORED AS, for when ROW FORMAT names none */
} table_parts;

static bool parse_comment(ddl_reader *r, table_parts *t) {
    return ddl_set(json_object_get(t->input, "Parameters"), "comment", ddl_read_string(r));
}

static bool parse_keys(ddl_reader *r, table_parts *t) {
    return parse_columns(r, json_object_get(t->input, "PartitionKeys"));
}

static bool parse_delimiters(ddl_reader *r, json_t *parameters) {
    /* Hive itself misspells the third. */
    static const char *const clauses[][2] = {
        {"FIELDS TERMINATED BY", "field.delim"},
        {"ESCAPED BY", "escape.delim"},
        {"COLLECTION ITEMS TERMINATED BY", "colelction.delim"},
        {"MAP KEYS TERMINATED BY", "mapkey.delim"},
        {"LINES TERMINATED BY", "line.delim"},
        {"NULL DEFINED AS", "serialization.null.format"},
    };
    for (size_t i = 0; i < COUNT(clauses);) {
        if (!ddl_take(r, clauses[i][0]))
            i++;
        else if (ddl_set(parameters, clauses[i][1], ddl_read_string(r)))
            i = 0;
        else
            return false;
    }
    json_t *delimiter = json_object_get(parameters, "field.delim");
    return !delimiter || ddl_set(parameters, "serialization.format", json_incref(delimiter));
}

static bool parse_row_format(ddl_reader *r, table_parts *t) {
    json_t *parameters = json_object_get(t->serde, "Parameters");
    if (ddl_take(r, "DELIMITED"))
        return parse_delimiters(r, parameters);
    return (ddl_take(r, "SERDE") || ddl_expected(r, "DELIMITED or SERDE")) &&
           ddl_set(t->serde, "SerializationLibrary", ddl_read_string(r));
}

static bool parse_serde_properties(ddl_reader *r, table_parts *t) {
    return ddl_parse_properties(r, json_object_get(t->serde, "Parameters"));
}

static void use_format(table_parts *t, const format *f) {
    hive_format hive = hive_format_of(f);
    json_object_update_new(
        t->storage, json_pack("{ss ss}", "InputFormat", hive.input, "OutputFormat", hive.output));
    t->usual_serde = f->is_text ? LAZY_SIMPLE_SERDE : hive.serde;
}

static bool parse_stored_as(ddl_reader *r, table_parts *t) {
    if (ddl_take(r, "INPUTFORMAT"))
        return ddl_set(t->storage, "InputFormat", ddl_read_string(r)) &&
               ddl_expect(r, "OUTPUTFORMAT") &&
               ddl_set(t->storage, "OutputFormat", ddl_read_string(r));
    if (ddl_take(r, "PARQUET"))
        use_format(t, &format_parquet);
    else if (ddl_take(r, "ORC"))
        use_format(t, &format_orc);
    else if (ddl_take(r, "JSONFILE"))
        t->usual_serde = "org.apache.hive.hcatalog.data.JsonSerDe";
    else if (!ddl_take(r, "TEXTFILE"))
        return ddl_expected(r, "PARQUET, ORC, TEXTFILE, JSONFILE or INPUTFORMAT");
    return true;
}

static bool parse_location(ddl_reader *r, table_parts *t) {
    return ddl_set(t->storage, "Location", ddl_read_string(r));
}

static bool parse_table_properties(ddl_reader *r, table_parts *t) {
    return ddl_parse_properties(r, json_object_get(t->input, "Parameters"));
}

static const struct {
    const char *phrase;
    bool (*parse)(ddl_reader *r, table_parts *t); /* NULL if it is refused */
} clauses[] = {
    {"COMMENT", parse_comment},
    {"PARTITIONED BY", parse_keys},
    {"ROW FORMAT", parse_row_format},
    {"WITH SERDEPROPERTIES", parse_serde_properties},
    {"STORED AS", parse_stored_as},
    {"LOCATION", parse_location},
    {"TBLPROPERTIES", parse_table_properties},
    {"CLUSTERED BY", NULL},
    {"SKEWED BY", NULL},
    {"STORED BY", NULL},
};

static bool parse_clauses(ddl_reader *r, table_parts *t) {
    bool is_seen[COUNT(clauses)] = {0};
    for (size_t i = 0; i < COUNT(clauses);) {
        ddl_reader start = *r;
        if (!ddl_take(r, clauses[i].phrase)) {
            i++;
            continue;
        }
        if (is_seen[i] || !clauses[i].parse) {
            fail(r->err, ERR_INPUT, "%s is %s", clauses[i].phrase,
                 is_seen[i] ? "given twice" : "not supported");
            return ddl_place_error(&start);
        }
        if (!clauses[i].parse(r, t))
            return false;
        is_seen[i] = true;
        i = 0;
    }
    return true;
}

bool ddl_parse_table(ddl_reader *r, json_t *input) {
    json_object_update_new(input, json_pack("{ss s{ss} s[] s{s[] sb si s{s{ss}}}}", "TableType",
                                            "EXTERNAL_TABLE", "Parameters", "EXTERNAL", "TRUE",
                                            "PartitionKeys", "StorageDescriptor", "Columns",
                                            "Compressed", false, "NumberOfBuckets", -1, "SerdeInfo",
                                            "Parameters", "serialization.format", "1"));
    table_parts t = {.input = input, .storage = json_object_get(input, "StorageDescriptor")};
    t.serde = json_object_get(t.storage, "SerdeInfo");
    use_format(&t, &format_csv);
    if (!parse_columns(r, json_object_get(t.storage, "Columns")) || !parse_clauses(r, &t))
        return false;
    json_object_update_missing_new(t.serde,
                                   json_pack("{ss}", "SerializationLibrary", t.usual_serde));
    const char *type = member_text(json_object_get(input, "Parameters"), "table_type");
    return !span_equal_fold(span_of(type), SPAN("iceberg")) ||
           fail(r->err, ERR_INPUT, "Iceberg tables are not supported");
}
