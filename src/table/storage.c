#include "table/storage.h"

#include <jansson.h>
#include <strings.h>

#include "base/members.h"
#include "base/memory.h"
#include "table/key_text.h"

static const json_t *descriptor_of(const json_t *table) {
    return json_object_get(table, "StorageDescriptor");
}

static const json_t *serde_of(const json_t *table) {
    return json_object_get(descriptor_of(table), "SerdeInfo");
}

/* As in Hive, the table's own parameters come before its SerDe's. NULL if it is not set. */
static const char *parameter(const json_t *table, const char *name) {
    const json_t *owners[] = {table, serde_of(table), descriptor_of(table)};
    for (size_t i = 0; i < COUNT(owners); i++) {
        json_t *parameters = json_object_get(owners[i], "Parameters"), *value;
        const char *each;
        json_object_foreach(parameters, each, value) {
            if (strcasecmp(each, name) == 0)
                return json_string_value(value);
        }
    }
    return NULL;
}

static bool parameter_is(const json_t *table, const char *name, const char *value) {
    const char *given = parameter(table, name);
    return given && strcasecmp(given, value) == 0;
}

/* The name that decides how the table is read. */
static const char *format_name(const json_t *table) {
    static const char *const layered[] = {"Iceberg", "Delta", "Hudi", "Hoodie", "Symlink"};
    const char *reader = member_text(descriptor_of(table), "InputFormat");
    if (strcmp(member_text(table, "TableType"), "VIRTUAL_VIEW") == 0)
        return "VIRTUAL_VIEW";
    for (size_t i = 0; i < COUNT(layered); i++) {
        if (parameter_is(table, "table_type", layered[i]) ||
            parameter_is(table, "spark.sql.sources.provider", layered[i]))
            return layered[i];
        if (strcasestr(reader, layered[i]))
            return reader;
    }
    const char *serde = member_text(serde_of(table), "SerializationLibrary");
    const char *classification = parameter(table, "classification");
    bool is_plain = !*reader || strstr(reader, ".TextInputFormat");
    if (!is_plain && !strcasestr(reader, "parquet") && !strstr(reader, ".orc."))
        return reader;
    return *serde                                          ? serde
           : is_plain && classification && *classification ? classification
           : *reader                                       ? reader
                                                           : "parquet";
}

storage_kind storage_kind_of(const json_t *table_input) {
    static const struct {
        const char *name;
        storage_kind kind;
    } known[] = {{"parquet", STORAGE_PARQUET},
                 {"ParquetHiveSerDe", STORAGE_PARQUET},
                 {"MapredParquetInputFormat", STORAGE_PARQUET},
                 {"orc", STORAGE_ORC},
                 {"OrcSerde", STORAGE_ORC},
                 {"OrcInputFormat", STORAGE_ORC},
                 {"json", STORAGE_JSON},
                 {"JsonSerDe", STORAGE_JSON},
                 {"LazySimpleSerDe", STORAGE_DELIMITED},
                 {"TextInputFormat", STORAGE_DELIMITED},
                 {"csv", STORAGE_CSV},
                 {"OpenCSVSerde", STORAGE_CSV}};
    const char *name = format_name(table_input), *dot = strrchr(name, '.');
    for (size_t i = 0; i < COUNT(known); i++)
        if (strcasecmp(dot ? dot + 1 : name, known[i].name) == 0)
            return known[i].kind;
    return STORAGE_OTHER;
}

const format *storage_format(storage_kind kind) {
    return kind == STORAGE_PARQUET ? &format_parquet : kind == STORAGE_ORC ? &format_orc : NULL;
}

/* Hive takes a number for the character with that code. Escapes are those of DDL, which people
 * also write where nothing undoes them. `*out` stays if the parameter is not set. */
static bool read_byte(const json_t *table, const char *name, int *out, error *err) {
    const char *text = parameter(table, name);
    if (!text || !*text)
        return true;
    char *end = NULL;
    long code = (uint8_t)*text;
    if (strcmp(text, "\\t") == 0 || strcmp(text, "\\\\") == 0)
        code = text[1] == 't' ? '\t' : '\\';
    else if (*text == '\\' && text[1])
        code = strtol(text + 1 + (text[1] == 'u'), &end, text[1] == 'u' ? 16 : 8);
    else if (ascii_is_digit((uint8_t)*text))
        code = strtol(text, &end, 10);
    else if (text[1])
        code = -1;
    *out = (int)code;
    return (code >= 0 && code < 0x80 && (!end || !*end)) ||
           fail(err, ERR_INPUT, "%s must be one ASCII character, not '%.20s'", name, text);
}

static bool read_separators(const json_t *table, table_storage *s, error *err) {
    static const struct {
        const char *name;
        storage_kind kind;
        int level;
    } names[] = {{"serialization.format", STORAGE_DELIMITED, 0},
                 {"field.delim", STORAGE_DELIMITED, 0},
                 {"colelction.delim", STORAGE_DELIMITED, 1}, /* as Hive long spelled it */
                 {"collection.delim", STORAGE_DELIMITED, 1},
                 {"mapkey.delim", STORAGE_DELIMITED, 2},
                 {"delimiter", STORAGE_CSV, 0},
                 {"separatorChar", STORAGE_CSV, 0}};
    for (size_t i = 0; i < SEPARATOR_LEVELS; i++)
        s->separators[i] = i || s->kind != STORAGE_CSV ? (uint8_t)(i + 1) : ',';
    for (size_t i = 0; i < COUNT(names); i++) {
        int byte = s->separators[names[i].level];
        if (names[i].kind == s->kind && !read_byte(table, names[i].name, &byte, err))
            return false;
        s->separators[names[i].level] = (uint8_t)byte;
    }
    return true;
}

/* A map takes one separator between its entries, and another after each key. */
size_t storage_levels(const field *type) {
    size_t deepest = 0;
    for (size_t i = 0; i < type->child_count; i++) {
        size_t levels = storage_levels(&type->children[i]);
        deepest = MAX(deepest, levels);
    }
    return deepest + type_is_nested(type->kind) + (type->kind == TYPE_MAP);
}

static bool read_delimited(const json_t *table, table_storage *s, error *err) {
    const char *null_text = parameter(table, "serialization.null.format");
    int line_end = '\n';
    s->null_text = arena_text(&s->text, span_of(null_text ? null_text : "\\N"));
    s->last_takes_rest = parameter_is(table, "serialization.last.column.takes.rest", "true");
    s->quote = s->escape = NO_BYTE;
    return read_separators(table, s, err) && read_byte(table, "escape.delim", &s->escape, err) &&
           (parameter_is(table, "line.delim", "\\n") || parameter_is(table, "line.delim", "\r\n") ||
            read_byte(table, "line.delim", &line_end, err)) &&
           (line_end == '\n' || fail(err, ERR_INPUT, "line.delim must be a line feed")) &&
           (storage_levels(&s->columns) <= SEPARATOR_LEVELS ||
            fail(err, ERR_INPUT, "its columns are nested too deeply for delimited text"));
}

static bool read_csv(const json_t *table, table_storage *s, error *err) {
    s->quote = '"';
    s->escape = '\\';
    bool ok = read_separators(table, s, err) && read_byte(table, "quoteChar", &s->quote, err) &&
              read_byte(table, "escapeChar", &s->escape, err);
    if (s->escape == s->quote)
        s->escape = NO_BYTE;
    return ok && (storage_levels(&s->columns) == 1 ||
                  fail(err, ERR_INPUT, "OpenCSVSerde has no arrays, maps or structs"));
}

static void map_keys(const json_t *table, field *parent) {
    for (size_t i = 0; i < parent->child_count; i++) {
        field *f = &parent->children[i];
        char *name = text_format("mapping.%s", f->name);
        const char *key = parent->kind == TYPE_STRUCT ? parameter(table, name) : NULL;
        if (key) {
            free(f->key);
            f->key = text_copy(key);
            f->key_len = strlen(key);
        }
        free(name);
        map_keys(table, f);
    }
}

static void read_openx(const json_t *table, table_storage *s) {
    s->serde.kind = SERDE_OPENX;
    s->serde.is_case_sensitive = parameter_is(table, "case.insensitive", "false");
    s->serde.dots_are_underscores = parameter_is(table, "dots.in.keys", "true");
    map_keys(table, &s->columns);
}

static bool read_text_rules(const json_t *table, table_storage *s, error *err) {
    const char *header = parameter(table, "skip.header.line.count");
    int64_t lines = 0;
    if (header && (!key_text_to_integer(span_of(header), &lines) || lines < 0))
        return fail(err, ERR_INPUT, "skip.header.line.count must be a number of lines");
    s->header_lines = (uint64_t)lines;
    if (lines && s->kind == STORAGE_JSON)
        return fail(err, ERR_INPUT, "skip.header.line.count is not supported for JSON");
    if (parameter(table, "skip.footer.line.count") &&
        !parameter_is(table, "skip.footer.line.count", "0"))
        return fail(err, ERR_INPUT, "skip.footer.line.count is not supported");
    if (parameter(table, "serialization.encoding") &&
        !parameter_is(table, "serialization.encoding", "UTF-8") &&
        !parameter_is(table, "serialization.encoding", "UTF8"))
        return fail(err, ERR_INPUT, "serialization.encoding must be UTF-8");
    s->serde.kind = SERDE_HIVE;
    s->ignores_malformed = parameter_is(table, "ignore.malformed.json", "true");
    for (const char *rest = parameter(table, "timestamp.formats"); rest && *rest;) {
        span pattern = {(const uint8_t *)rest, strcspn(rest, ",")};
        *PUSH(s->serde.time_patterns, s->serde.time_pattern_count) = arena_text(&s->text, pattern);
        rest += pattern.len + (rest[pattern.len] == ',');
    }
    return serde_options_check(&s->serde, err) || wrap(err, "timestamp.formats");
}

static bool read_rules(const json_t *table, table_storage *s, error *err) {
    if (s->kind == STORAGE_PARQUET)
        return !parameter_is(table, "parquet.column.index.access", "true") ||
               fail(err, ERR_INPUT, "parquet.column.index.access is not supported");
    if (!storage_is_text(s->kind))
        return fail(err, ERR_INPUT, "its format is %.200s, and weir reads Parquet, JSON and CSV",
                    format_name(table));
    if (!read_text_rules(table, s, err))
        return false;
    if (s->kind != STORAGE_JSON)
        return (s->kind == STORAGE_CSV ? read_csv : read_delimited)(table, s, err);
    if (!strstr(format_name(table), "org.apache."))
        read_openx(table, s);
    return true;
}

bool storage_read(const table_def *t, table_storage *out, error *err) {
    json_t *table = json_loads(t->glue, 0, NULL);
    field written = table_written_columns(t);
    *out = (table_storage){.kind = storage_kind_of(table), .columns = field_copy(&written)};
    bool ok = read_rules(table, out, err);
    json_decref(table);
    return ok;
}

void storage_free(table_storage *s) {
    field_free(&s->columns);
    free((void *)s->serde.time_patterns);
    arena_free(&s->text);
    *s = (table_storage){0};
}
