/* conversion_options.h: the options that everything which converts records shares. */
#pragma once

#include "convert/convert.h"
#include "job/option.h"
#include "job/yaml.h"

/* As the user gave them; see output_format.h. */
typedef struct {
    const char *format;
    uint8_t delimiter;
    bool no_header;
} format_settings;

/* As the user gave them: zero and NULL mean "not given". */
typedef struct {
    const char *preset;
    /* The map that they were read from, or NULL. A flag that is false there is off in the preset.
     */
    const yaml_node *written;
    const char *schema;
    bool evolve;
    text_list unnest, pivot, select;
    const char *raw;
    bool drop_empty, flatten;
    const char *timezone;
    text_list partition_by;
    const char *partition_time;
    const char *prefix;
    format_settings format;
    const char *compression; /* one of the codecs' names, in lower case */
    uint64_t file_size;
    optional_count max_rejects;
    bool overwrite;
    bool require_partition_filter;
    uint64_t threads, memory;
} conversion_settings;

/* Tables over one conversion_settings, so that a command can take only what it has use for. */
extern const option schema_options[];   /* schema, evolve */
extern const option shaping_options[];  /* unnest, pivot, select, ... */
extern const option writing_options[];  /* partitions, zone, compression, file size, rejects, ... */
extern const option querying_options[]; /* require-partition-filter */
extern const option resource_options[]; /* threads, memory */

/* The setters of three of them, for a command that has other words for them. */
bool option_compression(void *member, const char *text, error *err);
bool option_threads(void *member, const char *text, error *err);
bool option_memory(void *member, const char *text, error *err);

/* Settings with their schema and zone loaded. It points into itself and into the settings, so
 * neither may move. A zeroed one is safe to close. */
typedef struct {
    conversion_settings settings; /* as given, with the preset's options in place of the preset */
    arena memory;                 /* of those */
    convert_options options;      /* settled; the format is Parquet */
    field schema;
    zone *timezone;
} conversion;

/* Errors are ERR_USAGE, and name the option. */
MUST_USE bool conversion_open(const conversion_settings *settings, conversion *out, error *err);
void conversion_close(conversion *c);
