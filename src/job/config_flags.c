/* config_flags.c: a load's flags, together with what weir.yaml says of its table. */
#include "base/memory.h"
#include "job/config.h"
#include "store/store.h"

static bool refuse(const char *flag, error *err) {
    return fail(err, ERR_USAGE, "--%s differs from it: leave the option out, or change the file",
                flag);
}

static bool take_text(const char *flag, const char **given, const char *declared, error *err) {
    if (!*given)
        *given = declared;
    return !declared || strcmp(*given, declared) == 0 || refuse(flag, err);
}

static bool take_byte(const char *flag, uint8_t *given, uint8_t declared, error *err) {
    if (!*given)
        *given = declared;
    return !declared || *given == declared || refuse(flag, err);
}

/* Two spellings of a file or a folder are the same value. */
static bool take_path(const char *flag, const char **given, const char *declared, error *err) {
    char *a = *given ? store_resolve(*given, err) : NULL;
    char *b = a && declared ? store_resolve(declared, err) : NULL;
    if (b && strcmp(a, b) == 0)
        *given = declared;
    free(a);
    free(b);
    return take_text(flag, given, declared, err);
}

static bool take_list(const char *flag, text_list *given, text_list declared, error *err) {
    if (!given->count)
        *given = declared;
    bool is_same = given->count == declared.count;
    for (size_t i = 0; is_same && i < declared.count; i++)
        is_same = strcmp(given->items[i], declared.items[i]) == 0;
    return is_same || !declared.count || refuse(flag, err);
}

bool config_complete_load(const config *c, const table_name *name, const char **location,
                          conversion_settings *flags, error *err) {
    const config_table *t = config_find_table(c, name);
    if (!t)
        return true;
    if (t->obstacle)
        return fail(err, ERR_INPUT, "%s", t->obstacle);
    const conversion_settings *declared = &t->settings;
    flags->written = declared->written;
    flags->evolve |= declared->evolve;
    flags->drop_empty |= declared->drop_empty;
    flags->flatten |= declared->flatten;
    flags->format.no_header |= declared->format.no_header;
    flags->require_partition_filter |= declared->require_partition_filter;
    flags->overwrite |= declared->overwrite;
    flags->file_size = flags->file_size ? flags->file_size : declared->file_size;
    flags->max_rejects = flags->max_rejects.is_set ? flags->max_rejects : declared->max_rejects;
    flags->threads = flags->threads ? flags->threads : declared->threads;
    flags->memory = flags->memory ? flags->memory : declared->memory;
    bool ok = take_path("location", location, t->location, err) &&
              take_path("preset", &flags->preset, declared->preset, err) &&
              take_path("schema", &flags->schema, declared->schema, err) &&
              take_list("unnest", &flags->unnest, declared->unnest, err) &&
              take_list("pivot", &flags->pivot, declared->pivot, err) &&
              take_list("select", &flags->select, declared->select, err) &&
              take_text("raw", &flags->raw, declared->raw, err) &&
              take_text("format", &flags->format.format, declared->format.format, err) &&
              take_byte("delimiter", &flags->format.delimiter, declared->format.delimiter, err) &&
              take_list("partition-by", &flags->partition_by, declared->partition_by, err) &&
              take_text("partition-time", &flags->partition_time, declared->partition_time, err) &&
              take_text("prefix", &flags->prefix, declared->prefix, err) &&
              take_text("timezone", &flags->timezone, declared->timezone, err) &&
              take_text("compression", &flags->compression, declared->compression, err);
    return ok || wrap(err, "%s line %d declares table %s", c->path, t->line, name->text);
}
