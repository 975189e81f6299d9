#include "schema/load.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "schema/bigquery.h"
#include "schema/builtin.h"
#include "schema/text.h"

#define MAX_SCHEMA_BYTES (16 * MIB)

static bool parse_either_form(span text, field *out, error *err) {
    if (span_starts_with(text, SPAN("\xFF\xFE")) || span_starts_with(text, SPAN("\xFE\xFF")))
        return fail(err, ERR_USAGE, "the text is UTF-16: save it as UTF-8");
    size_t start = span_starts_with(text, SPAN("\xEF\xBB\xBF")) ? 3 : 0, first = start;
    while (first < text.len && text.ptr[first] <= ' ')
        first++;
    bool is_json = first < text.len && (text.ptr[first] == '[' || text.ptr[first] == '{');
    if (!(is_json ? schema_from_bigquery((span){text.ptr + start, text.len - start}, out, err)
                  : schema_parse(text, out, err)))
        return false;
    if (out->child_count)
        return true;
    field_free(out);
    return fail(err, ERR_USAGE, "it has no columns");
}

static bool load_file(const char *path, const struct stat *status, field *out, error *err) {
    if ((size_t)status->st_size > MAX_SCHEMA_BYTES)
        return fail(err, ERR_USAGE, "schema file %s is over %zu MB: is it the data?", path,
                    MAX_SCHEMA_BYTES / MIB);
    buf text = {0};
    bool ok = file_read_whole(path, &text, err) &&
              (parse_either_form(buf_span(&text), out, err) || wrap(err, "schema file %s", path));
    buf_free(&text);
    if (!ok)
        err->code = ERR_USAGE;
    return ok;
}

/* For an argument that is neither a file nor a schema: which of them was meant? */
static bool looks_like_path(const char *argument) {
    if (!*argument || strpbrk(argument, ",<\"'`\n"))
        return false;
    const char *last_word = argument;
    for (const char *p = argument; *p; p++)
        if (*p == ' ' || *p == ':' || *p == '\t')
            last_word = p + 1;
    return last_word == argument || strpbrk(last_word, "./\\") || strchr("./~", argument[0]);
}

bool schema_load(const char *argument, field *out, error *err) {
    *out = (field){0};
    const char *builtin = builtin_schema_text(argument);
    if (builtin)
        return schema_parse(span_of(builtin), out, err);
    struct stat status;
    if (stat(argument, &status) == 0)
        return load_file(argument, &status, out, err);
    int cause = errno;
    if (parse_either_form(span_of(argument), out, err))
        return true;
    if (!looks_like_path(argument))
        return wrap(err, "schema");
    if (cause != ENOENT)
        return fail(err, ERR_USAGE, "schema file %s: %s", argument, strerror(cause));
    return fail(err, ERR_USAGE, "schema file %s does not exist%s", argument,
                strpbrk(argument, "./\\")
                    ? ""
                    : "; a schema is a file, ga4, firebase, or text like 'id bigint, name string'");
}
