#include "job/ddl/target.h"

#include <strings.h>

#include "base/members.h"
#include "base/memory.h"
#include "job/ddl/fitting.h"
#include "job/output_format.h"
#include "schema/naming.h"
#include "store/buckets.h"
#include "table/location.h"

/* `row` is `written` and the keys, and as yet nothing fills it. */
static void lay_out(write_target *t, const field *written) {
    t->written = field_copy(written);
    t->row = field_copy(written);
    for (size_t i = 0; i < t->table.partition_keys.child_count; i++)
        field_add_copy(&t->row, &t->table.partition_keys.children[i]);
    t->sources = NEW_ARRAY(size_t, t->row.child_count);
    for (size_t i = 0; i < t->row.child_count; i++)
        t->sources[i] = NO_SOURCE;
}

void target_free(write_target *t) {
    table_def_free(&t->table);
    field_free(&t->written);
    field_free(&t->row);
    free(t->sources);
    *t = (write_target){0};
}

static bool choose_format(table_def *t, const json_t *properties, error *err) {
    static const char *const formats[][2] = {
        {"", "parquet"},     {"parquet", "parquet"}, {"orc", "orc"},     {"json", "jsonl"},
        {"textfile", "csv"}, {"csv", "csv"},         {"jsonl", "jsonl"},
    };
    static const char *const codecs[] = {"write_compression", "parquet_compression",
                                         "orc_compression"};
    const char *wanted = member_text(properties, "format"),
               *delimiter = member_text(properties, "field_delimiter");
    conversion_settings settings = {0};
    for (size_t i = 0; i < COUNT(formats); i++)
        if (strcasecmp(wanted, formats[i][0]) == 0)
            settings.format.format = formats[i][1];
    if (!settings.format.format)
        return fail(err, ERR_INPUT, "format must be PARQUET, ORC, JSON or TEXTFILE, not %.80s",
                    wanted);
    convert_options chosen = {.compression = CODEC_SNAPPY};
    for (size_t i = 0; i < COUNT(codecs); i++) {
        const char *name = member_text(properties, codecs[i]);
        if (*name && (settings.compression || !codec_from_name(name, &chosen.compression)))
            return fail(err, ERR_INPUT, "%s must be SNAPPY, ZSTD, GZIP or NONE, and given once",
                        codecs[i]);
        settings.compression = *name ? name : settings.compression;
    }
    if (*delimiter && (strcmp(settings.format.format, "csv") != 0 || delimiter[1] ||
                       strchr("\"\r\n", *delimiter)))
        return fail(err, ERR_INPUT,
                    "field_delimiter is for TEXTFILE, and is one character that is no quote or "
                    "line end");
    settings.format.delimiter = (uint8_t)*delimiter;
    if (!output_format_for_table(&settings, &chosen, err))
        return false;
    t->format = chosen.format;
    t->compression = chosen.compression;
    t->csv = chosen.csv;
    return true;
}

/* As a load would name them. Athena has only lower-case names. */
static void name_for_hive(field *parent, bool lowers) {
    name_table taken = {0};
    for (size_t i = 0; i < parent->child_count; i++) {
        field *f = &parent->children[i];
        name_make_hive_safe(f->name);
        for (char *c = f->name; lowers && *c; c++)
            *c = (char)ascii_lower((uint8_t)*c);
        names_claim_numbered(&taken, &f->name);
        f->id = 0;
        name_for_hive(f, lowers);
    }
    names_free(&taken);
}

static bool choose_keys(table_def *t, const json_t *names, error *err) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const field *key = field_find(&t->file_schema, name);
        if (!key)
            return fail(err, ERR_INPUT, "%.200s is no column of the query, or is named twice",
                        name);
        if (type_is_nested(key->kind) || key->kind == TYPE_BINARY)
            return fail(err, ERR_INPUT, "%s is of a type that cannot name a folder", name);
        listed_option_add(&t->partition_by, (const char *[]){key->name}, 1);
        field_add_copy(&t->partition_keys, key)->id = 0;
        field_remove(&t->file_schema, (size_t)(key - t->file_schema.children));
    }
    partition_options keys = table_partition_options(t);
    return partition_options_check(&keys, err);
}

static bool choose_location(table_def *t, ddl_job *job, error *err) {
    const char *typed = member_text(job->statement.input, "external_location");
    if (*typed && job->definer.is_confined && !store_check_allowed(typed, err))
        return wrap(err, "external_location");
    return location_choose(&job->lake, t, *typed ? typed : job->options->new_table_location, err);
}

static bool define(table_def *t, ddl_job *job, const field *columns, error *err) {
    const json_t *properties = job->statement.input;
    *t = (table_def){.name = job->statement.name,
                     .schema = field_copy(columns),
                     .partition_keys.kind = TYPE_STRUCT,
                     .timezone = text_copy("UTC")};
    field *extra = field_find(&t->schema, EXTRA_COLUMN);
    if (extra)
        field_remove(&t->schema, (size_t)(extra - t->schema.children));
    schema_assign_ids(&t->schema);
    t->declared = field_copy(&t->schema);
    t->file_schema = field_copy(&t->schema);
    if (!choose_format(t, properties, err))
        return false;
    if (!choose_keys(t, json_object_get(properties, "partitioned_by"), err))
        return wrap(err, "partitioned_by");
    for (size_t i = 0; t->format->is_flat && i < t->schema.child_count; i++)
        if (t->schema.children[i].kind == TYPE_STRUCT)
            return fail(err, ERR_INPUT,
                        "TEXTFILE has no place for the struct %s: select its fields",
                        t->schema.children[i].name);
    field_add(&t->file_schema, EXTRA_COLUMN, TYPE_STRING)->id = EXTRA_FIELD_ID;
    return choose_location(t, job, err);
}

bool target_create(write_target *t, ddl_job *job, const field *result, error *err) {
    field columns;
    bool ok = ddl_name_columns(job, result, &columns, err);
    name_for_hive(&columns, job->options->session.dialect == DIALECT_ATHENA);
    if (ok && (ok = define(&t->table, job, &columns, err))) {
        /* Clients that run their queries as CREATE TABLE AS take the files for the result. */
        field written = t->table.file_schema;
        written.child_count -= t->table.format == &format_parquet && written.child_count > 1 &&
                               !field_find(&columns, EXTRA_COLUMN);
        lay_out(t, &written);
        for (size_t i = 0; i < t->row.child_count; i++) {
            const field *given = field_find(&columns, t->row.children[i].name);
            t->sources[i] = given ? (size_t)(given - columns.children) : NO_SOURCE;
        }
    }
    field_free(&columns);
    return ok;
}

/* One column more than the table's is _extra: that of this name, or else the one that lies where
 * the dialect's `SELECT *` has it. If the table has none, it will do for as long as it is NULL. */
static bool match_by_position(write_target *t, const field *result, sql_dialect dialect,
                              error *err) {
    const field *extra = field_find(&t->written, EXTRA_COLUMN),
                *named = field_find(result, EXTRA_COLUMN);
    size_t count = t->row.child_count - (extra != NULL), given = result->child_count;
    if (given != count && (given != count + 1 || (!extra && !named)))
        return fail(err, ERR_INPUT, "%s has %zu columns%s, but the query gives %zu",
                    t->table.name.text, count,
                    t->table.partition_keys.child_count ? ", with its partition keys last" : "",
                    given);
    size_t extra_source = given == count              ? NO_SOURCE
                          : named                     ? (size_t)(named - result->children)
                          : dialect == DIALECT_ATHENA ? t->written.child_count - 1
                                                      : count;
    for (size_t i = 0, next = 0; i < t->row.child_count; i++) {
        next += next == extra_source;
        t->sources[i] = extra && i == t->written.child_count - 1 ? extra_source : next++;
    }
    return true;
}

static bool match_by_name(write_target *t, const json_t *names, size_t given, error *err) {
    if (json_array_size(names) != given)
        return fail(err, ERR_INPUT, "%zu columns are named, but the query gives %zu",
                    json_array_size(names), given);
    for (size_t i = 0; i < given; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const field *f = field_find(&t->row, name);
        if (!f)
            return fail(err, ERR_INPUT, "%s has no column %.200s", t->table.name.text, name);
        if (t->sources[f - t->row.children] != NO_SOURCE)
            return fail(err, ERR_INPUT, "the column %s is named twice", name);
        t->sources[f - t->row.children] = i;
    }
    return true;
}

/* A load computes these from a record. Left NULL, they would hide the row from its own filters. */
static bool check_computed_keys(const write_target *t, error *err) {
    const table_def *table = &t->table;
    for (size_t i = 0; !table->glue && i < table->partition_keys.child_count; i++) {
        const char *name = table->partition_keys.children[i].name;
        if (t->sources[t->written.child_count + i] == NO_SOURCE &&
            !field_find(&table->schema, name))
            return fail(err, ERR_INPUT, "INSERT does not compute the partition key %s: give it",
                        name);
    }
    return true;
}

bool target_match(write_target *t, const ddl_job *job, const field *result, error *err) {
    const table_def *table = &t->table;
    if (table->prefix)
        return fail(err, ERR_INPUT, "INSERT into %s is not supported: it was made with --prefix",
                    table->name.text);
    if (!table_has_place(table))
        return fail(err, ERR_INPUT, "%s has no location to write to", table->name.text);
    if (table->partition_keys.child_count > MAX_PARTITION_RULES)
        return fail(err, ERR_INPUT, "INSERT takes a table with %d partition keys at most",
                    MAX_PARTITION_RULES);
    field written = table_written_columns(table);
    lay_out(t, &written);
    if (!job->statement.columns)
        return match_by_position(t, result, job->options->session.dialect, err);
    return match_by_name(t, job->statement.columns, result->child_count, err) &&
           check_computed_keys(t, err);
}
