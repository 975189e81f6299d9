#include "job/output_format.h"

#include <unistd.h>

#include "base/memory.h"
#include "format/by_name.h"
#include "format/orc/library.h"

static bool find_format(const char *text, const format **out, error *err) {
    const char **names = NULL;
    size_t count = 0, index = 0;
    for (const format *const *f = named_formats; *f; f++)
        *PUSH(names, count) = (*f)->name;
    bool ok = option_choose(text, names, count, &index, err);
    free((void *)names);
    *out = named_formats[index];
    return ok;
}

static bool set_format(void *member, const char *text, error *err) {
    const format *found;
    return find_format(text, &found, err) && option_text(member, found->name, err);
}

const option table_format_options[] = {
    {"format", "FORMAT", "Of a new table's files: parquet (default), orc, csv, excel or jsonl",
     set_format, offsetof(format_settings, format)},
    {0},
};

static bool set_delimiter(void *member, const char *text, error *err) {
    if (strcmp(text, "\\t") == 0 || span_equal_fold(span_of(text), SPAN("tab")))
        text = "\t";
    *(uint8_t *)member = (uint8_t)*text;
    return (strlen(text) == 1 && (uint8_t)*text < 0x80 && !strchr("\"\r\n", *text)) ||
           fail(err, ERR_USAGE,
                "expected tab, or one ASCII character that is no quote or line end");
}

const option csv_options[] = {
    {"delimiter", "CHAR", "Between the cells of csv and excel, as in ';' or tab. Default: a comma",
     set_delimiter, offsetof(format_settings, delimiter)},
    {"no-header", NULL, "Leave out the line of names in csv and excel", option_flag,
     offsetof(format_settings, no_header)},
    {0},
};

static bool take_ending(span *name, const char *ending) {
    span wanted = span_of(ending);
    bool has_it = name->len >= wanted.len &&
                  span_equal_fold((span){name->ptr + name->len - wanted.len, wanted.len}, wanted);
    name->len -= has_it ? wanted.len : 0;
    return has_it;
}

typedef struct {
    const format *format; /* NULL if the name does not tell */
    codec compression;
    bool has_tabs;
} named_format;

static named_format read_name(const char *path) {
    span name = span_of(path);
    named_format named = {.compression =
                              take_ending(&name, codec_extension(CODEC_GZIP))   ? CODEC_GZIP
                              : take_ending(&name, codec_extension(CODEC_ZSTD)) ? CODEC_ZSTD
                                                                                : CODEC_NONE};
    named.has_tabs = take_ending(&name, ".tsv");
    if (named.has_tabs || take_ending(&name, ".csv"))
        named.format = &format_csv;
    else if (take_ending(&name, ".jsonl") || take_ending(&name, ".ndjson") ||
             take_ending(&name, ".json"))
        named.format = &format_jsonl;
    else if (take_ending(&name, ".parquet"))
        named.format = &format_parquet;
    else if (take_ending(&name, ".orc"))
        named.format = &format_orc;
    return named;
}

static bool choose_format(const char *given, const named_format *named, const destination *to,
                          const format **out, error *err) {
    *out = named->format ? named->format : &format_parquet;
    if (given && !find_format(given, out, err))
        return wrap(err, "--format");
    if (!given && !named->format && to->kind == DESTINATION_FILE)
        return fail(err, ERR_USAGE,
                    "cannot write %s: end a file's name with .parquet, .orc, .csv or .jsonl, or a "
                    "folder's with /, or give --format",
                    to->name);
    bool is_text = (*out)->is_text;
    if ((named->format && strcmp(named->format->extension, (*out)->extension) != 0) ||
        (named->compression && !is_text))
        return fail(err, ERR_USAGE, "the format %s does not suit the name %s", (*out)->name,
                    to->name);
    return true;
}

static bool choose_text_codec(const char *given, const named_format *named, const destination *to,
                              codec *out, error *err) {
    if (!given)
        *out = named->compression;
    if (*out == CODEC_SNAPPY)
        return fail(err, ERR_USAGE, "--compression: text takes gzip, zstd or none");
    return to->kind != DESTINATION_FILE || *out == named->compression ||
           fail(err, ERR_USAGE, "--compression %s does not suit the name %s", given, to->name);
}

bool output_format_choose(const format_settings *settings, const char *compression,
                          const destination *to, convert_options *options, error *err) {
    named_format named = to->kind == DESTINATION_FILE ? read_name(to->name) : (named_format){0};
    if (!choose_format(settings->format, &named, to, &options->format, err))
        return false;
    const format *chosen = options->format;
    if (chosen->is_text && !choose_text_codec(compression, &named, to, &options->compression, err))
        return false;
    if ((settings->delimiter || settings->no_header) && !chosen->is_flat)
        return fail(err, ERR_USAGE, "--delimiter and --no-header are for csv and excel");
    options->csv = (csv_style){settings->delimiter, settings->no_header};
    if (!settings->delimiter && named.has_tabs)
        options->csv.delimiter = '\t';
    if (chosen == &format_orc && !orc_load(err))
        return false;
    return to->path || !isatty(STDOUT_FILENO) || (chosen->is_text && !options->compression) ||
           fail(err, ERR_USAGE, "%s is not for a terminal: redirect it, or use -o FILE",
                chosen->is_text         ? "compressed text"
                : chosen == &format_orc ? "ORC"
                                        : "Parquet");
}

bool output_format_for_table(const conversion_settings *settings, convert_options *options,
                             error *err) {
    destination folder = {.kind = DESTINATION_FOLDER, .name = "", .path = (char[]){""}};
    if (!output_format_choose(&settings->format, settings->compression, &folder, options, err))
        return false;
    if (options->format->is_flat && !options->csv.delimiter)
        options->csv.delimiter = ',';
    options->csv.for_table = true;
    return true;
}
