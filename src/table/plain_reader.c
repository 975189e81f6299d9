/* A first reader: plain files, split at seams. Weak, so that the full file source takes over. */
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "convert/file_source.h"
#include "json/framing.h"

#define WEAK __attribute__((weak))

WEAK bool inputs_list(char *const *arguments, size_t count, input_list *out, error *err) {
    *out = (input_list){0};
    for (size_t i = 0; i < count; i++) {
        struct stat s;
        if (stat(arguments[i], &s) != 0)
            return fail_errno(err, "cannot read %s", arguments[i]);
        *PUSH(out->items, out->count) = (input){.path = text_copy(arguments[i]),
                                                .size = s.st_size,
                                                .device = s.st_dev,
                                                .inode = s.st_ino};
    }
    return true;
}

WEAK void inputs_free(input_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].path);
    free(list->items);
    *list = (input_list){0};
}

typedef struct {
    source base;
    input_list *inputs;
    atomic_uint_fast64_t next, read;
} plain;
typedef struct {
    source_reader base;
    plain *s;
    file f;
    uint64_t at, end;
    buf text;
    piece p;
} reader;
enum { PARTS = 8 };

static bool seam_after(reader *r, uint64_t at, const input *in, uint64_t *out, error *err) {
    size_t got;
    if (!file_read_some(&r->f, buf_reserve(&r->text, 64 * KIB), 64 * KIB, at, &got, err))
        return false;
    size_t seam = ISA_CALL(first_seam)((span){r->text.ptr, got});
    *out = seam ? at + seam : in->size;
    return true;
}

static bool next_task(source_reader *base, uint64_t *task, error *err) {
    reader *r = (reader *)base;
    *task = r->s->next++;
    if (*task >= r->s->inputs->count * PARTS) {
        *task = NO_TASK;
        return true;
    }
    input *in = &r->s->inputs->items[r->p.at.input = *task / PARTS];
    uint64_t part = *task % PARTS, step = (in->size - in->start) / PARTS;
    file_close(&r->f);
    r->at = in->start, r->end = in->end = in->size;
    if (step < 8 * MIB && part)
        r->at = r->end;
    return file_open(&r->f, in->path, O_RDONLY, err) &&
           (step < 8 * MIB || ((!part || seam_after(r, in->start + part * step, in, &r->at, err)) &&
                               (part == PARTS - 1 ||
                                seam_after(r, in->start + (part + 1) * step, in, &r->end, err))));
}

static bool next_piece(source_reader *base, const piece **out, error *err) {
    reader *r = (reader *)base;
    *out = r->at < r->end ? &r->p : NULL;
    for (size_t want = 256 * KIB; *out; want *= 2) {
        size_t len = MIN(want, r->end - r->at);
        if (!file_read(&r->f, buf_reserve(&r->text, len), len, r->at, err))
            return false;
        if (len < r->end - r->at && !(len = ISA_CALL(last_seam)((span){r->text.ptr, len})))
            continue;
        r->p.records = (record_text){r->text.ptr, len, false};
        r->p.at.offset = r->at;
        r->at += len, r->s->read += len;
        break;
    }
    return true;
}

static bool line_of(source *base, input_position at, uint64_t *line, error *err) {
    buf all = {0};
    bool ok = file_read_whole(((plain *)base)->inputs->items[at.input].path, &all, err);
    *line = ok ? 1 + ISA_CALL(count_lines)((span){all.ptr, at.offset}) : 0;
    buf_free(&all);
    return ok;
}

static bool line_at(source_reader *base, size_t offset, uint64_t *line, error *err) {
    reader *r = (reader *)base;
    return line_of(&r->s->base, (input_position){r->p.at.input, r->p.at.offset + offset}, line,
                   err);
}

static void close_reader(source_reader *base) {
    file_close(&((reader *)base)->f);
    buf_free(&((reader *)base)->text);
    free(base);
}

static size_t begin(source *base, size_t threads, bool is_last, bool ordered) {
    (void)is_last, (void)ordered;
    ((plain *)base)->next = ((plain *)base)->read = 0;
    return threads;
}

static source_reader *open_reader(source *base) {
    reader *r = NEW(reader);
    *r = (reader){.base = {next_task, next_piece, line_at, close_reader}, .s = (plain *)base};
    return &r->base;
}

static const char *input_name(const source *base, uint32_t i) {
    return ((const plain *)base)->inputs->items[i].path;
}
static source_progress progress(const source *base) {
    return (source_progress){.text_read = ((const plain *)base)->read};
}
static void close_source(source *base) {
    free(base);
}

WEAK source *file_source_new(input_list *inputs, const char *scratch_folder, size_t memory) {
    (void)scratch_folder, (void)memory;
    plain *s = NEW(plain);
    *s = (plain){.base = {begin, open_reader, input_name, line_of, progress, close_source},
                 .inputs = inputs};
    return &s->base;
}
