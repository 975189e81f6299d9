#include "table/text_files.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/stage.h"
#include "base/threads.h"
#include "convert/file_source.h"
#include "table/delimited.h"
#include "json/parser.h"

#define READING_MEMORY (8 * MIB)
#define RECORD_MEMORY (512 * MIB)

struct text_files {
    atomic_size_t users;
    const table_storage *rules;
    input_list files; /* a copy, since the source writes to it; the strings are borrowed */
    field schema;
    size_t *places;
    source *records;         /* of JSON */
    atomic_size_t next_file; /* of other text */
};

struct text_reader {
    text_files *shared;
    size_t file;
    delimited *lines;

    source_reader *pieces;
    parser *parser;
    const piece *piece; /* NULL between tasks */
    size_t offset;
    batch malformed; /* a row of NULLs for each such record of the last batch */
    bool owes_malformed;
};

text_files *text_files_open(const table_storage *rules, const input_list *files,
                            const size_t *columns, size_t count, size_t *threads) {
    text_files *t = NEW(text_files);
    *t = (text_files){.users = 1,
                      .rules = rules,
                      .files = {NEW_ARRAY(input, files->count), files->count},
                      .schema.kind = TYPE_STRUCT,
                      .places = NEW_ARRAY(size_t, count)};
    for (size_t i = 0; i < files->count; i++)
        t->files.items[i] = files->items[i];
    for (size_t i = 0; i < count; i++)
        field_add_copy(&t->schema, &rules->columns.children[t->places[i] = columns[i]]);
    if (rules->kind != STORAGE_JSON) {
        *threads = MAX(MIN(*threads, files->count), 1);
        return t;
    }
    field_add(&t->schema, EXTRA_COLUMN, TYPE_STRING);
    t->records = file_source_new(&t->files, temporary_folder(), READING_MEMORY);
    *threads = t->records->begin(t->records, *threads, true, false);
    return t;
}

void text_files_close(text_files *t) {
    if (--t->users)
        return;
    if (t->records)
        t->records->close(t->records);
    field_free(&t->schema);
    free(t->files.items);
    free(t->places);
    free(t);
}

text_reader *text_reader_open(text_files *t) {
    text_reader *r = NEW(text_reader);
    r->shared = t;
    t->users++;
    batch_init(&r->malformed, &t->schema);
    if (!t->records) {
        r->lines = delimited_new(t->rules, &t->schema, t->places);
        return r;
    }
    r->pieces = t->records->open_reader(t->records);
    r->parser = parser_new(
        &(parser_options){.schema = &t->schema, .memory = RECORD_MEMORY, .serde = t->rules->serde});
    return r;
}

void text_reader_close(text_reader *r) {
    if (r->pieces) {
        r->pieces->close(r->pieces);
        parser_free(r->parser);
    }
    delimited_free(r->lines);
    batch_free(&r->malformed);
    text_files_close(r->shared);
    free(r);
}

static bool next_lines(text_reader *r, const batch **out, error *err) {
    const input_list *files = &r->shared->files;
    while (delimited_next(r->lines, out, err)) {
        if (*out || (r->file = r->shared->next_file++) >= files->count)
            return true;
        downloads_expect(&files->items[r->file], files->count - r->file);
        if (!delimited_start(r->lines, &files->items[r->file], err))
            break;
    }
    return false;
}

static bool refuse(text_reader *r, size_t offset, const char *reason, error *err) {
    uint64_t line;
    return r->pieces->line_at(r->pieces, offset, &line, err) &&
           fail(err, ERR_INPUT, "%s line %" PRIu64 ": %s", r->shared->files.items[r->file].path,
                line, reason);
}

/* Leaves `piece` NULL after the last. */
static bool take_piece(text_reader *r, error *err) {
    r->offset = 0;
    for (uint64_t task = 0;;) {
        if ((r->piece && !r->pieces->next_piece(r->pieces, &r->piece, err)) ||
            (!r->piece && (!r->pieces->next_task(r->pieces, &task, err) ||
                           (task != NO_TASK && !r->pieces->next_piece(r->pieces, &r->piece, err)))))
            return false;
        if (task == NO_TASK)
            return true;
        if (!r->piece)
            continue;
        r->file = r->piece->at.input;
        if (r->piece->oversize_file)
            return refuse(r, 0, OVERSIZE_REASON, err);
        if (r->piece->ends_unclosed_array)
            return refuse(r, 0, "the file ends inside an array", err);
        return true;
    }
}

static bool judge_rejects(text_reader *r, const parsed *done, error *err) {
    for (size_t i = 0; i < done->reject_count; i++) {
        const parser_reject *reject = &done->rejects[i];
        if (!r->shared->rules->ignores_malformed || strcmp(reject->kind, "syntax") != 0)
            return refuse(r, reject->offset, reject->reason, err);
    }
    column_reserve(&r->malformed.root, done->reject_count);
    batch_finish(&r->malformed, done->reject_count);
    r->owes_malformed = done->reject_count;
    return true;
}

static bool next_records(text_reader *r, const batch **out, error *err) {
    for (*out = NULL; !*out;) {
        if (r->owes_malformed) {
            r->owes_malformed = false;
            *out = &r->malformed;
        } else if (r->piece && r->offset < r->piece->records.len) {
            parsed done = parser_parse(r->parser, &r->piece->records, &r->offset);
            if (!judge_rejects(r, &done, err))
                return false;
            *out = done.batch->rows ? done.batch : NULL;
        } else if (!take_piece(r, err)) {
            return false;
        } else if (!r->piece) {
            break;
        }
    }
    return true;
}

bool text_reader_next(text_reader *r, const batch **out, size_t *from, error *err) {
    bool ok = interrupt_check(err) && (r->lines ? next_lines : next_records)(r, out, err);
    *from = r->file;
    return ok;
}
