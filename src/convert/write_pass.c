#include "convert/write_pass.h"

#include "base/clock.h"
#include "base/memory.h"
#include "column/view.h"
#include "convert/jq_child.h"
#include "convert/jq_program.h"
#include "convert/rejects.h"
#include "convert/reshaper.h"
#include "convert/router.h"
#include "convert/row_writer.h"
#include "convert/tally.h"
#include "json/framing.h"

#define LARGEST_BLOCK (128 * MIB)
/* Text gains nothing from large blocks, and a thread with a full one has to wait for its turn. */
#define TEXT_TASK_BYTES (4 * MIB)

/* The parts of a pass that lie after the parser. It must not move once set up. */
typedef struct {
    crew crew;
    format_options encoding;
    row_writer_options writing;
    row_writer **writers;
    size_t writer_count;
    atomic_uint next_partition;
} output;

static void output_init(output *o, const field *schema, const char *const *key_names,
                        const convert_options *options, const staging *to, size_t threads,
                        bool last_column_is_optional) {
    uint64_t file_bytes = options->file_bytes ? options->file_bytes : DEFAULT_FILE_BYTES;
    size_t share = options->memory / options->threads;
    size_t block_memory = MIN(share / 5, LARGEST_BLOCK);
    bool is_one_file = to->layout == LAYOUT_ONE_FILE;
    *o = (output){.encoding = {schema, options->compression, options->separates_rows, options->csv},
                  .writers = NEW_ARRAY(row_writer *, threads),
                  .writer_count = threads};
    o->writing = (row_writer_options){
        .crew = &o->crew,
        .files = file_set_new(&(file_set_options){
            to, options->format, &o->encoding, file_bytes, options->memory / 8,
            last_column_is_optional, options->partitions.prefix, key_names, options->timezone,
            options->partitions.time != NULL, options->takes_any_partitions}),
        .format = options->format,
        .encoding = &o->encoding,
        .scratch_folder = to->folder,
        .block_memory = is_one_file ? block_memory : MIN(block_memory, file_bytes),
        .pool_memory = share / 4,
        .is_ordered = is_one_file};
    for (size_t i = 0; i < threads; i++) {
        o->writers[i] = allocate_aligned(_Alignof(row_writer), sizeof(row_writer));
        row_writer_init(o->writers[i], &o->writing);
    }
}

static void finish_partitions(void *context, size_t index) {
    output *o = context;
    size_t count = file_set_partition_count(o->writing.files);
    error err;
    for (uint32_t partition; (partition = o->next_partition++) < count;) {
        if (!crew_go_on(&o->crew, &err) ||
            !row_writer_finish_partition(o->writers[index], o->writers, o->writer_count, partition,
                                         &err)) {
            crew_fail(&o->crew, &err);
            return;
        }
    }
}

/* Ends the crew. */
static bool output_finish(output *o, convert_result *result, error *err) {
    file_set *files = o->writing.files;
    file_set_settle_columns(files);
    if (!o->crew.has_failed)
        run_on_threads(MIN(o->writer_count, file_set_partition_count(files)), finish_partitions, o);
    for (size_t i = 0; i < o->writer_count; i++) {
        row_writer_free(o->writers[i]);
        free(o->writers[i]);
    }
    free(o->writers);
    return crew_finish(&o->crew, err) && file_set_finish(files, result, err);
}

bool write_batches(batch_source *from, const field *schema, const convert_options *options,
                   const staging *to, convert_result *result, error *err) {
    output o;
    output_init(&o, schema, NULL, options, to, 1, false);
    crew_init(&o.crew, NULL, options, NULL);
    layout_key keys[MAX_PARTITION_RULES] = {0};
    layout l = {.files = *schema,
                .keys = keys,
                .key_count = from->schema->child_count - schema->child_count};
    assert(l.key_count <= COUNT(keys));
    router routes = {.layout = &l, .files = o.writing.files};
    const uint32_t *partitions = NULL;
    const batch *b = NULL;
    bool ok;
    do
        ok = crew_go_on(&o.crew, err) && from->next(from, &b, err) &&
             (b ? !b->rows || ((!l.key_count || router_route(&routes, b, NULL, &partitions, err)) &&
                               row_writer_add(o.writers[0], 0, b, partitions, err))
                : row_writer_flush(o.writers[0], err));
    while (ok && b);
    if (!ok)
        crew_fail(&o.crew, err);
    ok = output_finish(&o, result, err);
    router_free(&routes);
    file_set_free(o.writing.files);
    return ok;
}

typedef struct {
    output output;
    const batch_parts *from;
    atomic_size_t next;
} parts_pass;

static bool write_part(parts_pass *pass, size_t part, size_t thread, error *err) {
    row_writer *writer = pass->output.writers[thread];
    batch_source *rows = pass->from->open(pass->from->context, part, thread, err);
    if (!rows)
        return false;
    const batch *b = NULL;
    bool ok;
    while ((ok = crew_go_on(&pass->output.crew, err) && rows->next(rows, &b, err)) && b)
        if (b->rows && !(ok = row_writer_add(writer, part, b, NULL, err)))
            break;
    rows->close(rows);
    return ok && row_writer_end_task(writer, part, err);
}

static void take_parts(void *context, size_t thread) {
    parts_pass *pass = context;
    error err;
    bool ok = true;
    for (size_t part; ok && (part = pass->next++) < pass->from->count;)
        ok = write_part(pass, part, thread, &err);
    if (!ok)
        crew_fail(&pass->output.crew, &err);
}

bool write_parts(const batch_parts *from, const field *schema, const convert_options *options,
                 const staging *to, convert_result *result, error *err) {
    parts_pass pass = {.from = from};
    size_t threads = MIN(options->threads, from->count);
    *result = (convert_result){0};
    output_init(&pass.output, schema, NULL, options, to, threads, false);
    crew_init(&pass.output.crew, NULL, options, NULL);
    run_on_threads(threads, take_parts, &pass);
    bool ok = output_finish(&pass.output, result, err);
    file_set_free(pass.output.writing.files);
    return ok;
}

typedef struct {
    output output;
    source *from;
    const layout *layout;
    const convert_options *options;
    bool is_guess;
    bool omits_extra;
    int64_t started;
    reject_log rejects;
    tally tally;
} record_pass;

typedef struct {
    record_pass *pass;
    parser_options parsing;
    parser *parser;
    parser_tap *taps;
    const char *path; /* that the jq programs were last given */
    router router;
    reshaper *reshaper; /* made at the first piece, if the layout has a shaping */
    view *written;
    row_writer *writer;
    reject_writer rejects;
    const record_part *lined_part; /* of this piece's last reject, with its offset and line */
    size_t lined_offset;
    uint64_t line;
} worker;

static bool add_reject(worker *w, source_reader *reader, const piece *p, size_t offset, reject r,
                       error *err) {
    r.file = w->pass->from->input_name(w->pass->from, p->at.input);
    if (reader->note_reject)
        reader->note_reject(reader, offset);
    if (r.part) {
        r.reason = r.part->fault ? r.part->fault->reason : r.reason; /* whole, however long */
        /* Counting on from the last reject keeps a part with many of them linear. */
        bool goes_on = w->lined_part == r.part;
        size_t from = goes_on ? w->lined_offset : r.part->offset;
        r.line = (goes_on ? w->line : r.part->lines_before + 1) +
                 ISA_CALL(count_lines)((span){p->records.text + from, offset - from});
        w->lined_part = r.part;
        w->lined_offset = offset;
        w->line = r.line;
        return reject_add(&w->rejects, &r, err);
    }
    return reader->line_at(reader, offset, &r.line, err) && reject_add(&w->rejects, &r, err);
}

static bool write_rows(worker *w, uint64_t task, const parsed *done, error *err) {
    const batch *b = done->batch;
    const layout *l = w->pass->layout;
    const uint32_t *partitions = NULL;
    if (b->root.children[l->files.child_count - 1].count) {
        if (w->pass->omits_extra)
            return fail(err, ERR_CONFLICT, "a record needs " EXTRA_COLUMN);
        file_set_need_last_column(w->pass->output.writing.files);
    }
    if (b->rows && done->arrivals && !l->key_count)
        file_set_note_arrival(w->pass->output.writing.files, 0, done->arrivals[0]);
    tally_batch(&w->pass->tally, b);
    return !b->rows ||
           ((!l->key_count || router_route(&w->router, b, done->arrivals, &partitions, err)) &&
            row_writer_add(w->writer, task, view_of(w->written, &b), partitions, err));
}

static bool check_guess(const parsed *done, error *err) {
    return !done->is_contradicted ||
           fail(err, ERR_CONFLICT, "a record contradicts the guessed schema");
}

static bool write_parsed(worker *w, uint64_t task, const parsed *done, error *err) {
    w->pass->tally.records += done->batch->rows;
    if (!w->reshaper)
        return write_rows(w, task, done, err);
    reshaper_start(w->reshaper, done, w->path);
    for (parsed rows; (rows = reshaper_next(w->reshaper)).batch;)
        if (!check_guess(&rows, err) || !crew_go_on(&w->pass->output.crew, err) ||
            !write_rows(w, task, &rows, err))
            return false;
    return true;
}

static bool convert_piece(void *context, source_reader *reader, uint64_t task, const piece *p,
                          error *err) {
    worker *w = context;
    if (p->oversize_file)
        return add_reject(w, reader, p, 0,
                          (reject){.task = task,
                                   .reason = OVERSIZE_REASON,
                                   .text = {NULL, p->oversize_len},
                                   .text_file = p->oversize_file,
                                   .text_offset = p->oversize_offset},
                          err);
    const char *path = w->pass->from->input_name(w->pass->from, p->at.input);
    for (size_t i = 0; path != w->path && i < w->parsing.tap_count; i++)
        if (w->taps[i].compute == jq_program_run)
            jq_program_set_path(w->taps[i].context, path);
    for (size_t i = 0; i < w->parsing.tap_count; i++)
        if (w->taps[i].compute == jq_child_run)
            jq_child_expect(w->taps[i].context, &p->records);
    w->path = path;
    w->lined_part = NULL;
    if (w->pass->layout->shaping && !w->reshaper &&
        !(w->reshaper = reshaper_new(w->pass->layout, &w->parsing, p->records.parts != NULL, err)))
        return false;

    for (size_t offset = 0; offset < p->records.len;) {
        parsed done = parser_parse(w->parser, &p->records, &offset);
        for (size_t i = 0; i < w->parsing.tap_count; i++)
            if (w->taps[i].compute == jq_child_run && !jq_child_is_sound(w->taps[i].context, err))
                return false;
        if (!check_guess(&done, err))
            return false;
        for (size_t i = 0; i < done.reject_count; i++) {
            const parser_reject *r = &done.rejects[i];
            span text = {p->records.text + r->offset, r->len};
            if (!add_reject(w, reader, p, r->offset,
                            (reject){.task = task,
                                     .reason = r->reason,
                                     .kind = r->kind,
                                     .part = r->part,
                                     .text = text},
                            err))
                return false;
        }
        if (!write_parsed(w, task, &done, err))
            return false;
    }
    reject missing = {.task = task, .reason = "the array is cut off: it has no closing bracket"};
    return !p->ends_unclosed_array || add_reject(w, reader, p, p->records.len, missing, err);
}

static bool end_task(void *context, uint64_t task, error *err) {
    worker *w = context;
    return reject_flush(&w->rejects, err) && row_writer_end_task(w->writer, task, err);
}

static bool make_taps(const layout *l, const convert_options *options, parser_tap *taps,
                      size_t count, error *err) {
    for (size_t i = 0; i < count; i++) {
        taps[i] = l->keys[i].tap;
        if (!l->keys[i].program)
            continue;
        taps[i].compute = options->jq_is_untrusted ? jq_child_run : jq_program_run;
        if (options->jq_is_untrusted)
            taps[i].context = jq_child_new(l->keys[i].program);
        else
            taps[i].context = jq_program_new(l->keys[i].program, err);
        if (!taps[i].context)
            return false;
        if (!options->jq_is_untrusted)
            taps[i].reads = jq_program_reads(taps[i].context);
    }
    return true;
}

static void convert_tasks(void *context, size_t index) {
    record_pass *pass = context;
    const layout *l = pass->layout;
    const convert_options *options = pass->options;
    crew *team = &pass->output.crew;
    const shaping *plan = l->shaping;
    worker w = {
        .pass = pass,
        .taps = NEW_ARRAY(parser_tap, l->key_count),
        .router = {.layout = l, .timezone = options->timezone, .files = pass->output.writing.files},
        .written = view_new(&l->written, (const field *[]){&l->batches}, 1),
        .writer = pass->output.writers[index],
        .rejects = {.log = &pass->rejects}};
    w.parsing = (parser_options){.schema = plan ? &plan->parsed : &l->batches,
                                 .guide = plan ? &plan->shape->for_parser : NULL,
                                 .notes_records = plan != NULL,
                                 .taps = w.taps,
                                 .tap_count = plan ? 0 : l->key_count,
                                 .timezone = options->timezone,
                                 .is_guess = pass->is_guess,
                                 .null_adds_field = !options->for_table,
                                 .memory = options->memory,
                                 .now = pass->started,
                                 .serde = options->serde,
                                 .keeps_dropped_keys = options->keeps_dropped_keys,
                                 .is_verbatim = options->is_verbatim,
                                 .requires_keys = options->requires_keys};
    error err;
    bool ok = make_taps(l, options, w.taps, w.parsing.tap_count, &err);
    if (ok) {
        w.parser = parser_new(&w.parsing);
        crew_work(team, pass->from, &(task_handler){convert_piece, end_task, &w});
        ok = crew_go_on(team, &err) && row_writer_flush(w.writer, &err);
        tally_parser(&pass->tally, parser_totals_of(w.parser));
        if (plan)
            tally_keys_met(&pass->tally, w.parser);
    }
    if (!ok)
        crew_fail(team, &err);
    for (size_t i = 0; i < l->key_count; i++) {
        void *program = w.taps[i].context;
        if (program && options->jq_is_untrusted) {
            tally_jq_failure(&pass->tally, i, jq_child_first_failure(program));
            jq_child_free(program);
        } else if (program) {
            tally_jq_failure(&pass->tally, i, jq_program_first_failure(program));
            jq_program_free(program);
        }
    }
    parser_free(w.parser);
    free(w.taps);
    reshaper_finish(w.reshaper, &pass->tally);
    view_free(w.written);
    router_free(&w.router);
    reject_writer_free(&w.rejects);
}

bool write_records(source *from, const layout *l, assumptions assumed,
                   const convert_options *options, const staging *to, convert_result *result,
                   error *err) {
    record_pass pass = {.from = from,
                        .layout = l,
                        .options = options,
                        .is_guess = assumed.is_guess,
                        .started = options->arrival.is_set ? options->arrival.micros : clock_now()};
    bool always_has_extra = options->serde.kind ? options->keeps_dropped_keys : options->for_table;
    field written = l->written; /* borrowed */
    pass.omits_extra = options->format->has_fixed_columns && !always_has_extra &&
                       !assumed.expects_extra && written.child_count > 1;
    written.child_count -= pass.omits_extra;
    from->largest_task = options->format->is_text ? TEXT_TASK_BYTES : 0;
    bool is_last_pass = !pass.is_guess && !pass.omits_extra;
    size_t threads =
        from->begin(from, options->threads, is_last_pass, to->layout == LAYOUT_ONE_FILE);
    output_init(&pass.output, &written, l->key_names, options, to, threads,
                !always_has_extra && !options->format->has_fixed_columns);
    crew_init(&pass.output.crew, from, options, "converting");
    reject_log_init(&pass.rejects, to->folder, options);
    tally_init(&pass.tally, l);
    run_on_threads(threads, convert_tasks, &pass);

    bool ok = output_finish(&pass.output, result, err) &&
              (to->is_fleeting || reject_log_save(&pass.rejects, result, err));
    if (!ok && err->code == ERR_CONFLICT) {
        error cause;
        if (!file_set_discard(pass.output.writing.files, &cause))
            *err = cause;
    } else {
        result->bytes_in = from->progress(from).text_read;
        reject_log_report(&pass.rejects, result);
        tally_report(&pass.tally, result);
    }
    tally_free(&pass.tally);
    reject_log_free(&pass.rejects);
    file_set_free(pass.output.writing.files);
    return ok;
}
