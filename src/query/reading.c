#include "query/reading.h"

#include <inttypes.h>

#include "base/memory.h"
#include "query/sql_text.h"
#include "json/records.h"

file_reading reading_of_table(const table_def *t, const database *db) {
    /* A row may hold its record twice, as columns and as raw text. */
    uint64_t longest = 2 * (uint64_t)MAX_RECORD_BYTES;
    if (db->limits.memory)
        longest = MIN(longest, db->limits.memory / db->limits.threads / 8);
    return (file_reading){t->format, t->csv, &t->file_schema, longest};
}

/* DuckDB's JSON reader has rules of its own for these, so they are taken as text and then cast. */
static void leave_as_text(field *type) {
    if (type->kind == TYPE_DECIMAL || type->kind == TYPE_BINARY || type->kind == TYPE_DATE ||
        type->kind == TYPE_TIMESTAMP)
        type->kind = TYPE_STRING;
    for (size_t i = 0; i < type->child_count; i++)
        leave_as_text(&type->children[i]);
}

/* As an SQL string. */
static void add_json_type(buf *sql, const field *type, const char *suffix) {
    field read = field_copy(type);
    buf text = {0};
    leave_as_text(&read);
    sql_add_type(&text, &read);
    buf_add_text(&text, suffix);
    sql_add_string(sql, buf_text(&text));
    buf_free(&text);
    field_free(&read);
}

/* DuckDB takes a JSON number with a fraction through a double, which a decimal does not survive, so
 * then every number is put in quotes first. The 0 at the end keeps a match from starting inside a
 * string. */
static void add_parsed_json(buf *sql, const char *text, const field *type) {
    bool quotes_numbers = field_holds(type, TYPE_DECIMAL);
    if (quotes_numbers)
        buf_printf(sql, "from_json(regexp_replace('[' || %s || ',0]', '%s', '\\1\"\\2\"', 'g')",
                   text, "((?:\"(?:[^\"\\\\]|\\\\.)*\"|[^\"0-9-])*)(-?[0-9][0-9.e+-]*)");
    else
        buf_printf(sql, "from_json(%s", text);
    buf_add_text(sql, ", to_json(");
    add_json_type(sql, type, quotes_numbers ? "[]" : "");
    buf_add_text(sql, quotes_numbers ? "))[1]" : "))");
}

static void add_decoded(buf *sql, const char *value, const field *type, int depth);

static void add_decoded_fields(buf *sql, const char *value, const field *type, int depth) {
    buf member = {0};
    for (size_t i = 0; i < type->child_count; i++) {
        const field *child = &type->children[i];
        member.len = 0;
        buf_printf(&member, "%s[", value);
        sql_add_string(&member, child->name);
        buf_add_byte(&member, ']');
        buf_add_text(sql, i ? ", " : "{");
        sql_add_string(sql, child->name);
        buf_add_text(sql, ": ");
        add_decoded(sql, buf_text(&member), child, depth);
    }
    buf_add_byte(sql, '}');
    buf_free(&member);
}

/* The value, with bytes in place of base64 at every depth. */
static void add_decoded(buf *sql, const char *value, const field *type, int depth) {
    char *item = text_format("item%d", depth);
    if (!field_holds(type, TYPE_BINARY)) {
        buf_add_text(sql, value);
    } else if (type->kind == TYPE_BINARY) {
        buf_printf(sql, "from_base64(%s)", value);
    } else if (type->kind == TYPE_ARRAY) {
        buf_printf(sql, "list_transform(%s, lambda %s: ", value, item);
        add_decoded(sql, item, type->children, depth + 1);
        buf_add_byte(sql, ')');
    } else if (type->kind == TYPE_MAP) {
        buf_printf(sql, "map_from_entries(list_transform(map_entries(%s), lambda %s: ", value,
                   item);
        add_decoded_fields(sql, item, type, depth + 1);
        buf_add_text(sql, "))");
    } else {
        buf_printf(sql, "CASE WHEN %s IS NOT NULL THEN ", value);
        add_decoded_fields(sql, value, type, depth);
        buf_add_text(sql, " END");
    }
    free(item);
}

static bool is_extra(const file_reading *r, size_t index) {
    return r->csv.for_table && index + 1 == r->schema->child_count;
}

/* See format/csv.c for the apostrophe, and for the empty _extra. */
static void add_cell(buf *sql, const file_reading *r, size_t index) {
    const field *type = &r->schema->children[index];
    char *cell = text_format("c%zu", index);
    if (is_extra(r, index))
        buf_printf(sql, "nullif(%s, '')", cell);
    else if (type_is_nested(type->kind))
        add_parsed_json(sql, cell, type);
    else if (r->format == &format_excel)
        buf_printf(sql, "CASE WHEN %s ^@ '''' THEN regexp_replace(%s, '%s', '\\1') ELSE %s END",
                   cell, cell, "^''(''*[\\x00-\\x20]*[=+@\\x2d])", cell);
    else
        buf_add_text(sql, cell);
    free(cell);
}

void reading_add_column(const file_reading *r, size_t index, buf *sql) {
    if (!r->format->is_text) {
        buf_printf(sql, "c%zu", index);
        return;
    }
    const field *type = &r->schema->children[index];
    buf value = {0};
    if (r->format->is_flat)
        add_cell(&value, r, index);
    else
        buf_printf(&value, "c%zu", index);
    buf_add_text(sql, "CAST(");
    add_decoded(sql, buf_text(&value), type, 0);
    buf_add_text(sql, " AS ");
    sql_add_type(sql, type);
    buf_add_byte(sql, ')');
    buf_free(&value);
}

/* In each format column N is named cN, so that none collides with one of DuckDB's own. */
#define OF_EVERY_READER "filename=true, hive_partitioning=false"

static void add_parquet(const file_reading *r, const char *patterns, buf *sql) {
    buf type = {0};
    buf_printf(sql, "read_parquet(%s, " OF_EVERY_READER "%s, schema=MAP {", patterns,
               r->has_bare_text ? ", binary_as_string=true" : "");
    for (size_t i = 0; i < r->schema->child_count; i++) {
        type.len = 0;
        sql_add_type(&type, &r->schema->children[i]);
        buf_add_text(sql, i ? ", " : "");
        sql_add_string(sql, r->schema->children[i].name);
        buf_printf(sql, ": {name: 'c%zu', type: ", i);
        sql_add_string(sql, buf_text(&type));
        buf_add_text(sql, ", default_value: NULL}");
    }
    buf_add_text(sql, "})");
    buf_free(&type);
}

/* Older files have shorter lines. DuckDB pads those only if each file is read by one thread, which
 * also spares it from guessing whether a line break is inside quotes. */
static void add_csv(const file_reading *r, const char *patterns, buf *sql) {
    buf_printf(sql,
               "read_csv(%s, " OF_EVERY_READER ", auto_detect=false, quote='\"', escape='\"', "
               "new_line='\\r\\n', allow_quoted_nulls=false, null_padding=true, parallel=false, "
               "header=%s, max_line_size=%" PRIu64 ", buffer_size=%" PRIu64 ", delim=",
               patterns, r->csv.omits_header ? "false" : "true", r->longest_line, r->longest_line);
    sql_add_string(sql, (char[]){(char)r->csv.delimiter, 0});
    size_t count = r->schema->child_count;
    for (size_t place = 0; place < count; place++)
        buf_printf(sql, "%sc%zu: 'VARCHAR'", place ? ", " : ", columns={",
                   csv_column_at(r->csv, place, count));
    buf_add_text(sql, "})");
}

/* read_json is the quicker way, but cannot give exact decimals or a second `filename`. */
static void add_json_lines(const file_reading *r, const char *patterns, buf *sql) {
    bool needs_text = field_holds(r->schema, TYPE_DECIMAL) || field_find(r->schema, "filename");
    if (needs_text) {
        buf_add_text(sql, "(SELECT unnest(");
        add_parsed_json(sql, "json", r->schema);
        buf_add_text(sql, "), filename FROM ");
    }
    buf_printf(
        sql, "%s(%s, " OF_EVERY_READER ", format='newline_delimited', maximum_object_size=%" PRIu64,
        needs_text ? "read_json_objects" : "read_json", patterns, r->longest_line);
    for (size_t i = 0; !needs_text && i < r->schema->child_count; i++) {
        buf_add_text(sql, i ? ", " : ", records=true, columns={");
        sql_add_name(sql, r->schema->children[i].name);
        buf_add_text(sql, ": ");
        add_json_type(sql, &r->schema->children[i], "");
    }
    buf_add_text(sql, needs_text ? "))" : "})");
    for (size_t i = 0; i < r->schema->child_count; i++)
        buf_printf(sql, "%sc%zu", i ? ", " : " AS files(", i);
    buf_add_text(sql, ", filename)");
}

void reading_add_files(const file_reading *r, const char *patterns, buf *sql) {
    (!r->format->is_text  ? add_parquet
     : r->format->is_flat ? add_csv
                          : add_json_lines)(r, patterns, sql);
}
