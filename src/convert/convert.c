#include "convert/convert.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/threads.h"
#include "convert/survey_pass.h"
#include "convert/write_pass.h"

#define MEGABYTE ((size_t)1000 * 1000)
#define LEAST_MEMORY_PER_THREAD (32 * MEGABYTE)
enum { MIXED_FIELDS_SHOWN = 10 };

void convert_options_settle(convert_options *options) {
    if (!options->threads)
        options->threads = core_count();
    if (!options->memory)
        options->memory = (256 + 128 * options->threads) * MEGABYTE;
    options->memory = MAX(options->memory, LEAST_MEMORY_PER_THREAD);
    options->threads = MIN(options->threads, options->memory / LEAST_MEMORY_PER_THREAD);
}

size_t convert_source_memory(const convert_options *options) {
    return options->memory / options->threads / 8;
}

typedef struct {
    source *from;
    const convert_options *options;
    const staging *to;
    partition_rules rules;
    convert_result *result;
} conversion;

/* Folders that are already named cannot change their type. */
static bool may_widen(void *context, const field *bigint) {
    const conversion *c = context;
    for (size_t i = 0; i < c->rules.count; i++) {
        const field *moved = layout_moved_field(c->options->schema, &c->rules.items[i]);
        if (moved && moved->id == bigint->id)
            return false;
    }
    return c->options->may_widen(c->options->context, bigint);
}

static infer_options inference_rules(conversion *c) {
    return (infer_options){.base = c->options->schema,
                           .may_widen = c->options->may_widen ? may_widen : NULL,
                           .context = c,
                           .for_table = c->options->for_table,
                           .first_value_decides = c->options->first_value_decides};
}

static bool add_notes(source *from, const inference *found, convert_result *result, error *err) {
    for (size_t i = 0; i < MIN(found->mixed_count, MIXED_FIELDS_SHOWN); i++) {
        const mixed_field *m = &found->mixed[i];
        uint64_t line;
        if (!from->line_of(from, m->where, &line, err))
            return false;
        *PUSH(result->notes, result->note_count) =
            text_format("%s became a string column: it is first %s, but %s at %s line %" PRIu64,
                        m->path, m->usual, m->other, from->input_name(from, m->where.input), line);
    }
    if (found->mixed_count > MIXED_FIELDS_SHOWN)
        *PUSH(result->notes, result->note_count) =
            text_format("%zu more fields became string columns for the same reason",
                        found->mixed_count - MIXED_FIELDS_SHOWN);
    if (found->advice)
        *PUSH(result->notes, result->note_count) = text_copy(found->advice);
    return true;
}

static void settle_types(field *f) {
    f->origin = ORIGIN_SETTLED;
    for (size_t i = 0; i < f->child_count; i++)
        settle_types(&f->children[i]);
}

static field settled_copy(const field *f) {
    field copy = field_copy(f);
    settle_types(&copy);
    return copy;
}

static bool convert_as(conversion *c, const field *schema, bool is_guess, error *err) {
    const convert_options *options = c->options;
    layout l;
    bool is_closed = options->schema && !options->evolve;
    bool ok = layout_init(&l, schema, &c->rules,
                          (layout_options){is_guess, is_closed, options->for_table,
                                           options->serde.kind || options->is_verbatim},
                          err) &&
              write_records(c->from, &l, (assumptions){is_guess}, options, c->to, c->result, err);
    /* With types that are no guess, only the lack of _extra can have been wrong. */
    if (!ok && !is_guess && options->format->has_fixed_columns && err->code == ERR_CONFLICT)
        ok = write_records(c->from, &l, (assumptions){.expects_extra = true}, options, c->to,
                           c->result, err);
    if (ok) {
        c->result->schema = settled_copy(&l.records);
        c->result->file_schema = settled_copy(&l.files);
        c->result->partition_keys = settled_copy(&l.folders);
    }
    layout_free(&l);
    return ok;
}

/* A guess from the first records usually holds, and then inference costs no pass of its own. The
 * parser checks every record against it, so the result is the same as if all had been surveyed. */
static bool infer_and_convert(conversion *c, inference *found, error *err) {
    bool is_whole;
    if (!infer_from_sample(c->from, inference_rules(c), found, &is_whole, err))
        return false;
    if (!is_whole && !found->has_strays && !found->mixed_count) {
        if (convert_as(c, &found->schema, true, err))
            return add_notes(c->from, found, c->result, err);
        /* A partition field's type may be wrong only in the guess. */
        if (err->code != ERR_CONFLICT && err->code != ERR_USAGE)
            return false;
    }
    if (!is_whole) {
        inference_free(found);
        if (!infer_from_all(c->from, c->options, inference_rules(c), false, found, err))
            return false;
    }
    return add_notes(c->from, found, c->result, err) && convert_as(c, &found->schema, false, err);
}

bool convert_records(source *from, const convert_options *options, const staging *to,
                     convert_result *result, error *err) {
    *result = (convert_result){0};
    conversion c = {.from = from, .options = options, .to = to, .result = result};
    inference found = {0};
    field verbatim = {.kind = TYPE_STRUCT};
    field_add(&verbatim, "record", TYPE_BINARY);
    const field *fixed = options->is_verbatim ? &verbatim
                         : options->evolve    ? NULL
                                              : options->schema;
    bool ok = partition_rules_parse(&options->partitions, &c.rules, err) &&
              (fixed ? convert_as(&c, fixed, false, err) : infer_and_convert(&c, &found, err));
    field_free(&verbatim);
    inference_free(&found);
    partition_rules_free(&c.rules);
    return ok;
}

bool convert_batches(batch_source *from, const convert_options *options, const staging *to,
                     convert_result *result, error *err) {
    *result = (convert_result){.schema = field_copy(from->schema)};
    schema_assign_ids(&result->schema);
    result->file_schema = field_copy(&result->schema);
    return write_batches(from, &result->file_schema, options, to, result, err);
}

bool convert_infer(source *from, const convert_options *options, convert_result *result,
                   error *err) {
    *result = (convert_result){0};
    conversion c = {.from = from, .options = options};
    inference found = {0};
    /* Not the last pass: the notes may need to look up a line. */
    bool ok = infer_from_all(from, options, inference_rules(&c), false, &found, err);
    result->bytes_in = from->progress(from).text_read;
    ok = ok && add_notes(from, &found, result, err);
    result->schema = field_copy(&found.schema);
    inference_free(&found);
    return ok;
}

void convert_result_free(convert_result *result) {
    field_free(&result->schema);
    field_free(&result->file_schema);
    field_free(&result->partition_keys);
    for (size_t i = 0; i < result->file_count; i++) {
        free(result->files[i].path);
        free(result->files[i].key);
        free(result->files[i].partition);
    }
    for (size_t i = 0; i < FIRST_REJECTS; i++)
        free(result->first_rejects[i]);
    for (size_t i = 0; i < result->extra_field_count; i++)
        free(result->extra_fields[i].path);
    for (size_t i = 0; i < result->note_count; i++)
        free(result->notes[i]);
    free(result->files);
    free(result->rejects_path);
    free(result->extra_fields);
    free(result->notes);
    *result = (convert_result){0};
}
