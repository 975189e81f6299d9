#include "job/conversion_options.h"

#include "base/units.h"
#include "job/preset.h"
#include "schema/load.h"

enum { MAX_THREADS = 1024, MIN_MEMORY = 32 * 1000 * 1000 };

bool option_compression(void *member, const char *text, error *err) {
    size_t index;
    return option_choose(text, codec_names, COUNT(codec_names), &index, err) &&
           option_text(member, codec_names[index], err);
}

bool option_threads(void *member, const char *text, error *err) {
    return option_positive(member, text, err) &&
           (*(uint64_t *)member <= MAX_THREADS ||
            fail(err, ERR_USAGE, "it can be at most %d", MAX_THREADS));
}

bool option_memory(void *member, const char *text, error *err) {
    return option_size(member, text, err) &&
           (*(uint64_t *)member >= MIN_MEMORY ||
            fail(err, ERR_USAGE, "%s is too little: the least is %s",
                 size_text(*(uint64_t *)member).text, size_text(MIN_MEMORY).text));
}

#define AT(member) .offset = offsetof(conversion_settings, member)

const option schema_options[] = {
    {"schema", "SCHEMA",
     "Hive columns (`id bigint, tags array<string>`) as text or a file, a BigQuery schema file, "
     "ga4 or firebase. Default: inferred from all of the input",
     option_text, AT(schema)},
    {"evolve", NULL, "Add fields that the schema lacks as columns, not to _extra", option_flag,
     AT(evolve)},
    {0},
};

const option shaping_options[] = {
    {"preset", "PRESET",
     "ga4, ga4-items, firebase, or a file of options: see `weir preset`. Other options win over it",
     option_text, AT(preset)},
    {"unnest", "PATH", "A row for each element of this array. Repeatable", option_list, AT(unnest)},
    {"drop-empty", NULL, "With --unnest: no row for an empty or missing array", option_flag,
     AT(drop_empty)},
    {"pivot", "PATH",
     "This array of keys and values becomes a struct. PATH=KEY[:TYPE],... names its fields; a last "
     "* adds all others. Repeatable",
     option_list, AT(pivot)},
    {"select", "COLUMN",
     "Only these columns, after --unnest and --pivot. COLUMN is a field, or NAME[:TYPE]=JQ. "
     "Repeatable",
     option_list, AT(select)},
    {"flatten", NULL,
     "The fields of structs become columns a_b, as they always do in csv and excel", option_flag,
     AT(flatten)},
    {"raw", "NAME",
     "A column with the record's own text; without --select or --schema, the only column",
     option_text, AT(raw)},
    {0},
};

const option writing_options[] = {
    {"partition-by", "KEY",
     "A level of NAME=value folders. KEY is a field, or NAME[:TYPE]=JQ. Repeatable", option_list,
     AT(partition_by)},
    {"partition-time", "FIELD:UNIT", "Folders year=/month=/... down to month, day or hour",
     option_text, AT(partition_time)},
    {"prefix", "TEMPLATE",
     "Other folders than NAME=value, as in Firehose: "
     "'!{partitionKeyFromQuery:KEY}/!{timestamp:yyyy/MM/dd}/'",
     option_text, AT(prefix)},
    {"timezone", "ZONE",
     "IANA zone of time folders, and of times written without one. Default: UTC", option_text,
     AT(timezone)},
    {"compression", "CODEC", "snappy (default), zstd, gzip or none", option_compression,
     AT(compression)},
    {"file-size", "SIZE", "Start another file once one is this large", option_size, AT(file_size)},
    {"max-rejects", "N", "Succeed with up to N rejected records, and fail with more", option_count,
     AT(max_rejects)},
    {"overwrite", NULL, "Replace what is already there", option_flag, AT(overwrite)},
    {0},
};

const option querying_options[] = {
    {"require-partition-filter", NULL,
     "From now on, refuse a query that restricts no partition key", option_flag,
     AT(require_partition_filter)},
    {0},
};

const option resource_options[] = {
    {"threads", "N", "Default: every core", option_threads, AT(threads)},
    {"memory", "SIZE", "As in 512MB or 2GiB. Default: 256 MB, and 128 MB a thread", option_memory,
     AT(memory)},
    {0},
};

static bool open_expanded(const conversion_settings *settings, arena memory, conversion *out,
                          error *err) {
    *out = (conversion){
        .settings = *settings,
        .memory = memory,
        .options = {
            .evolve = settings->evolve,
            .reshaping = {settings->unnest.items, settings->unnest.count, settings->pivot.items,
                          settings->pivot.count, settings->select.items, settings->select.count,
                          settings->raw, settings->drop_empty, settings->flatten},
            .partitions = {.by = settings->partition_by.items,
                           .by_count = settings->partition_by.count,
                           .time = settings->partition_time,
                           .prefix = settings->prefix},
            .format = &format_parquet,
            .file_bytes = settings->file_size,
            .has_max_rejects = settings->max_rejects.is_set,
            .max_rejects = settings->max_rejects.value,
            .threads = settings->threads,
            .memory = settings->memory,
        }};
    convert_options *options = &out->options;
    size_t compression = CODEC_SNAPPY;
    if (settings->compression &&
        !option_choose(settings->compression, codec_names, COUNT(codec_names), &compression, err))
        return wrap(err, "--compression");
    if (!partition_options_check(&options->partitions, err) ||
        !reshape_options_check(&options->reshaping, err))
        return false;
    if (settings->schema && !schema_load(settings->schema, &out->schema, err))
        return wrap(err, "--schema");
    if (settings->timezone && !zone_open(settings->timezone, &out->timezone, err))
        return wrap(err, "--timezone");
    options->compression = (codec)compression;
    options->schema = settings->schema ? &out->schema : NULL;
    options->declares_columns = options->schema != NULL;
    options->timezone = out->timezone;
    convert_options_settle(options);
    return true;
}

bool conversion_open(const conversion_settings *settings, conversion *out, error *err) {
    *out = (conversion){0};
    conversion_settings expanded;
    return preset_expand(settings, &out->memory, &expanded, err) &&
           open_expanded(&expanded, out->memory, out, err);
}

void conversion_close(conversion *c) {
    arena_free(&c->memory);
    field_free(&c->schema);
    zone_free(c->timezone);
    *c = (conversion){0};
}
