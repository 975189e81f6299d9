#include "job/crawl/contents.h"

#include "base/memory.h"
#include "base/stage.h"
#include "format/parquet/spec.h"
#include "job/intake.h"
#include "schema/merge.h"
#include "store/text_stream.h"
#include "json/framing.h"

enum { HEAD_BYTES = 4096 };

static bool find_format(const input *in, const format **out, error *err) {
    char head[HEAD_BYTES + 1] = {0};
    size_t got;
    text_stream text;
    bool ok = text_stream_open(&text, in, NULL, 0, in->size, err) &&
              text_stream_read(&text, (uint8_t *)head, HEAD_BYTES, &got, err);
    text_stream_close(&text);
    const char *first = head + (span_starts_with(span_of(head), BYTE_ORDER_MARK) ? 3 : 0);
    first += strspn(first, " \t\r\n");
    *out = span_starts_with(span_of(head), SPAN(PARQUET_MAGIC)) ? &format_parquet
           : *first == '{'                                      ? &format_jsonl
                                                                : &format_csv;
    if (ok && *out == &format_csv && memchr(head, 0, got))
        return fail(err, ERR_INPUT, "%s is not Parquet, JSON Lines or CSV in UTF-8", in->path);
    if (ok && *first == '[' && first[1 + strspn(first + 1, " \t\r\n")] == '{')
        return fail(err, ERR_INPUT,
                    "%s is one JSON array, which SQL engines cannot read: use `weir load`",
                    in->path);
    return ok;
}

/* Parquet is matched by name, so a column has to have the one that is in the files. */
static void name_by_keys(field *parent) {
    for (size_t i = parent->child_count; i--;) {
        field *f = &parent->children[i];
        name_by_keys(f);
        if (f->key && !field_find(parent, f->key)) {
            free(f->name);
            f->name = f->key;
            f->key = NULL;
        } else if (f->key) {
            field_remove(parent, i);
        }
    }
}

static void add_mappings(contents *c, const field *parent) {
    for (const field *f = parent->children; f < parent->children + parent->child_count; f++) {
        add_mappings(c, f);
        if (span_equal_fold(field_key(f), span_of(f->name)))
            continue;
        char *name = text_format("mapping.%s", f->name);
        for (char *at = name; *at; at++)
            *at = (char)ascii_lower((uint8_t)*at);
        c->mappings = c->mappings ? c->mappings : json_object();
        json_object_set_new(c->mappings, name, json_string(f->key));
        free(name);
    }
}

static bool holds_objects(const field *f) {
    return f->kind == TYPE_STRUCT || f->kind == TYPE_MAP;
}

/* An external table has no _extra for values of another shape, but a string takes any JSON. */
static void make_misfits_strings(field *into, const field *from) {
    if (into->kind == from->kind) {
        for (size_t i = 0; i < from->child_count; i++) {
            field *known = into->kind == TYPE_STRUCT ? field_find(into, from->children[i].name)
                                                     : &into->children[i];
            if (known)
                make_misfits_strings(known, &from->children[i]);
        }
    } else if ((type_is_nested(into->kind) || type_is_nested(from->kind)) &&
               !(holds_objects(into) && holds_objects(from))) {
        while (into->child_count)
            field_remove(into, into->child_count - 1);
        into->kind = TYPE_STRING;
    }
}

static bool add_records(contents *c, input_list *files, const convert_options *options,
                        error *err) {
    convert_options inferring = *options;
    inferring.for_table = inferring.lacks_extra = c->format == &format_jsonl;
    intake in;
    convert_result found = {0};
    bool ok = intake_open(&in, files, &inferring, temporary_folder(), err) &&
              intake_infer(&in, &found, err);
    if (ok && c->format == &format_parquet)
        name_by_keys(&found.schema);
    add_mappings(c, &found.schema);
    field_forget_keys(&found.schema);
    if (ok && c->format == &format_jsonl)
        make_misfits_strings(&c->schema, &found.schema);
    if (ok)
        schema_unite(&c->schema, &found.schema);
    convert_result_free(&found);
    intake_close(&in);
    return ok;
}

void contents_free(contents *c) {
    field_free(&c->schema);
    json_decref(c->mappings);
}

bool contents_add(contents *c, input_list *files, const convert_options *options, error *err) {
    c->schema.kind = TYPE_STRUCT;
    /* The readers of Parquet and JSON refuse other files themselves. */
    for (size_t i = 0; i < files->count && (!i || c->format == &format_csv); i++) {
        const format *found;
        if (!find_format(&files->items[i], &found, err))
            return false;
        if (c->format && found != c->format)
            return fail(err, ERR_INPUT, "%s is %s, but the table is %s", files->items[i].path,
                        found->name, c->format->name);
        c->format = found;
    }
    return !files->count ||
           (c->format == &format_csv ? contents_add_csv(c, files, options->memory, err)
                                     : add_records(c, files, options, err));
}
