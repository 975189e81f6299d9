#include "convert/convert.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/threads.h"
#include "convert/prefix.h"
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
    shape shape;
    const shape *how; /* `shape`, if there is any reshaping */
    field narrowed;
    const field *base; /* the schema given, as far as the shape leaves it; or NULL */
    convert_result *result;
} conversion;

static bool is_closed(const convert_options *options) {
    return options->schema && !options->evolve;
}

/* Close it, whatever the result. */
static bool conversion_open(conversion *c, error *err) {
    const convert_options *options = c->options;
    c->base = options->schema;
    if (!partition_rules_parse(&options->partitions, &c->rules, err))
        return false;
    if (!shape_is_needed(&options->reshaping))
        return true;
    c->how = &c->shape;
    if (!shape_parse(&options->reshaping, &c->rules, options->declares_columns, &c->shape, err))
        return false;
    c->narrowed = c->base ? field_copy(c->base) : (field){.kind = TYPE_STRUCT};
    wants_narrow(&c->shape.wants, &c->narrowed);
    c->base = &c->narrowed;
    return true;
}

static void conversion_close(conversion *c) {
    field_free(&c->narrowed);
    shape_free(&c->shape);
    partition_rules_free(&c->rules);
}

static bool needs_inference(const conversion *c) {
    return c->how ? wants_are_open(&c->how->wants, c->base, is_closed(c->options))
                  : !c->options->is_verbatim && !is_closed(c->options);
}

/* Gives `schema`, which is the base or was inferred on top of it, what the shape says. */
static void settle(const conversion *c, field *schema) {
    if (c->how)
        wants_settle(&c->how->wants, schema, c->base, is_closed(c->options), c->options->for_table);
}

/* A field that is in no file names folders, and those cannot change their type. */
static bool may_widen(void *context, const field *bigint) {
    const conversion *c = context;
    const field *stored = c->options->stored_columns;
    return stored && field_find_id(stored, bigint->id) &&
           c->options->may_widen(c->options->context, bigint);
}

static infer_options inference_rules(conversion *c) {
    return (infer_options){.base = c->base,
                           .may_widen = c->options->may_widen ? may_widen : NULL,
                           .context = c,
                           .for_table = c->options->for_table,
                           .lacks_extra = c->options->lacks_extra,
                           .first_value_decides = c->options->first_value_decides};
}

static bool add_notes(source *from, const inference *found, convert_result *result, error *err) {
    for (size_t i = 0; i < MIN(found->mixed_count, MIXED_FIELDS_SHOWN); i++) {
        const mixed_field *m = &found->mixed[i];
        uint64_t line;
        if (strncmp(m->path, FORMULAS_KEY ".", sizeof FORMULAS_KEY) == 0) {
            *PUSH(result->notes, result->note_count) =
                text_format("%s became a string column: it is first %s, but later %s",
                            m->path + sizeof FORMULAS_KEY, m->usual, m->other);
            continue;
        }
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

static bool convert_as(conversion *c, field *schema, bool is_guess, error *err) {
    const convert_options *options = c->options;
    const char *prefix = options->partitions.prefix;
    settle(c, schema);
    shaping plan = {0};
    if (c->how)
        shaping_init(&plan, c->how, schema, is_guess, options->for_table);
    layout_options placing = {.is_guess = is_guess,
                              .is_closed = is_closed(options),
                              .for_table = options->for_table,
                              .keeps_columns = options->serde.kind || options->is_verbatim,
                              .flattens = options->reshaping.flattens || options->format->is_flat,
                              .stored_columns = options->stored_columns,
                              .shaping = c->how ? &plan : NULL,
                              .key_room = prefix ? prefix_key_room(prefix, MAX_FILE_NAME_BYTES)
                                                 : options->key_room};
    layout l;
    bool ok = layout_init(&l, c->how ? &plan.rows : schema, &c->rules, placing, err) &&
              write_records(c->from, &l, (assumptions){is_guess}, options, c->to, c->result, err);
    /* With types that are no guess, only the lack of _extra can have been wrong. */
    if (!ok && !is_guess && options->format->has_fixed_columns && err->code == ERR_CONFLICT)
        ok = write_records(c->from, &l, (assumptions){.expects_extra = true}, options, c->to,
                           c->result, err);
    if (ok) {
        c->result->schema = settled_copy(c->how ? &plan.records : &l.records);
        c->result->file_schema = settled_copy(&l.written);
        c->result->partition_keys = settled_copy(&l.folders);
    }
    layout_free(&l);
    shaping_free(&plan);
    return ok;
}

/* A guess from the first records usually holds, and then inference costs no pass of its own. The
 * parser checks every record against it, so the result is the same as if all had been surveyed. */
static bool infer_and_convert(conversion *c, inference *found, error *err) {
    bool is_whole;
    if (!infer_from_sample(c->from, c->options, c->how, inference_rules(c), found, &is_whole, err))
        return false;
    /* Types that are given take more than a survey looks into, such as quoted numbers. */
    bool may_fit = !found->has_strays || c->base;
    if (!is_whole && may_fit && !found->mixed_count) {
        if (convert_as(c, &found->schema, true, err))
            return add_notes(c->from, found, c->result, err);
        /* A partition field's type may be wrong only in the guess. */
        if (err->code != ERR_CONFLICT && err->code != ERR_USAGE)
            return false;
    }
    if (!is_whole) {
        inference_free(found);
        if (!infer_from_all(c->from, c->options, c->how, inference_rules(c), found, err))
            return false;
    }
    return add_notes(c->from, found, c->result, err) && convert_as(c, &found->schema, false, err);
}

static field fixed_schema(const conversion *c) {
    if (!c->options->is_verbatim)
        return field_copy(c->base);
    field verbatim = {.kind = TYPE_STRUCT};
    field_add(&verbatim, "record", TYPE_BINARY);
    return verbatim;
}

bool convert_records(source *from, const convert_options *options, const staging *to,
                     convert_result *result, error *err) {
    *result = (convert_result){0};
    conversion c = {.from = from, .options = options, .to = to, .result = result};
    inference found = {0};
    bool ok = conversion_open(&c, err);
    if (ok && needs_inference(&c)) {
        ok = infer_and_convert(&c, &found, err);
    } else if (ok) {
        found.schema = fixed_schema(&c);
        ok = convert_as(&c, &found.schema, false, err);
    }
    inference_free(&found);
    conversion_close(&c);
    return ok;
}

bool convert_batches(batch_source *from, const convert_options *options, const staging *to,
                     convert_result *result, error *err) {
    *result = (convert_result){.schema = field_copy(from->schema)};
    schema_assign_ids(&result->schema);
    result->file_schema = field_copy(&result->schema);
    return write_batches(from, &result->file_schema, options, to, result, err);
}

bool convert_keyed_batches(batch_source *from, const field *columns, const convert_options *options,
                           const staging *to, convert_result *result, error *err) {
    *result = (convert_result){0};
    return write_batches(from, columns, options, to, result, err);
}

bool convert_infer(source *from, const convert_options *options, convert_result *result,
                   error *err) {
    *result = (convert_result){0};
    conversion c = {.from = from, .options = options};
    inference found = {0};
    bool ok = conversion_open(&c, err);
    if (ok && !needs_inference(&c))
        found.schema = fixed_schema(&c);
    else if (ok)
        ok = infer_from_all(from, options, c.how, inference_rules(&c), &found, err) &&
             add_notes(from, &found, result, err);
    if (ok)
        settle(&c, &found.schema);
    result->bytes_in = from->progress(from).text_read;
    result->schema = field_copy(&found.schema);
    inference_free(&found);
    conversion_close(&c);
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
