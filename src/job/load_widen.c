#include "job/load_widen.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/threads.h"

struct widening_answer {
    int32_t id;
    bool is_allowed;
};

/* Removes all that does not lead to the field of that id, but for the keys of maps. The way there
 * is then by last children. False if there is no such field. */
static bool keep_only(field *f, int32_t id) {
    bool is_found = false;
    for (size_t i = f->child_count; i--;)
        if (f->children[i].id == id || keep_only(&f->children[i], id))
            is_found = true;
        else if (f->kind == TYPE_STRUCT)
            field_remove(f, i);
    return is_found;
}

static bool is_declared(const field *way, const field *declared) {
    for (; declared && way->child_count; way = &way->children[way->child_count - 1])
        declared = field_counterpart(declared, &way->children[way->child_count - 1]);
    return declared != NULL;
}

static bool doubles_hold(const batch *b) {
    const column *c = &b->root;
    while (c->type->child_count)
        c = &c->children[c->type->child_count - 1];
    const int64_t *values = c->values;
    for (size_t i = 0; i < c->count; i++)
        if ((int128)(double)values[i] != values[i])
            return false;
    return true;
}

static bool scan_files(const field *way, const snapshot_file_list *files, bool *survive,
                       error *err) {
    const char **paths = NEW_ARRAY(const char *, files->count);
    for (size_t i = 0; i < files->count; i++)
        paths[i] = files->items[i].path;
    rereader *reader = rereader_open(way, err);
    batch_source *rows = reader ? rereader_read(reader, paths, files->count, err) : NULL;
    bool ok = rows != NULL;
    const batch *b = NULL;
    while (ok && *survive && (ok = interrupt_check(err) && rows->next(rows, &b, err)) && b)
        *survive = doubles_hold(b);
    if (rows)
        rows->close(rows);
    if (reader)
        rereader_close(reader);
    free((void *)paths);
    return ok;
}

static bool stored_values_survive(widening *w, const field *way) {
    snapshot s;
    snapshot_file_list files = {0};
    error err;
    bool survive = true, ok = snapshot_open(&s, w->lake, &w->target->table.name, &err);
    for (size_t i = 0; ok && i < s.partition_count; i++)
        ok = snapshot_files(&s, i, &files, &err);
    ok = ok && (!files.count || scan_files(way, &files, &survive, &err));
    free(files.items);
    snapshot_close(&s);
    if (!ok)
        w->failure = err;
    return ok && survive;
}

bool widening_allows(void *context, const field *bigint) {
    widening *w = context;
    for (size_t i = 0; i < w->answer_count; i++)
        if (w->answers[i].id == bigint->id)
            return w->answers[i].is_allowed;
    field way = field_copy(&w->target->table.file_schema);
    bool is_allowed = keep_only(&way, bigint->id) && !is_declared(&way, &w->target->declared) &&
                      stored_values_survive(w, &way);
    field_free(&way);
    *PUSH(w->answers, w->answer_count) = (struct widening_answer){bigint->id, is_allowed};
    return is_allowed;
}

void widening_free(widening *w) {
    free(w->answers);
    *w = (widening){0};
}

static void find_widened(const field *before, const field *after, const char *path, buf *out) {
    if (before->kind != after->kind)
        buf_printf(out, "%s%s", out->len ? ", " : "", path);
    for (size_t i = 0; i < before->child_count; i++) {
        const field *old = &before->children[i], *new = field_find(after, old->name);
        char *inner = before->kind != TYPE_STRUCT
                          ? text_format("%s[]", path)
                          : text_format("%s%s%s", path, *path ? "." : "", old->name);
        if (new)
            find_widened(old, new, inner, out);
        free(inner);
    }
}

void widened_fields(const field *before, const field *after, buf *out) {
    if (before->child_count)
        find_widened(before, after, "", out);
}

bool rewrite_file(rereader *reader, const snapshot *s, const snapshot_file *old,
                  const convert_options *options, const char *folder, staged_file *out,
                  error *err) {
    id_text name = random_id();
    convert_result result = {0};
    batch_source *rows = rereader_read(reader, &old->path, 1, err);
    bool ok = rows && convert_batches(rows, options, &(staging){folder, LAYOUT_ONE_FILE, name.text},
                                      &result, err);
    if (rows)
        rows->close(rows);
    if (ok && result.rows != old->rows)
        ok = fail(err, ERR_CORRUPT, "it has %" PRIu64 " rows, not the %" PRIu64 " that were loaded",
                  result.rows, old->rows);
    if (ok)
        *out = (staged_file){text_copy(result.files[0].path), text_copy(old->key),
                             strlen(s->partitions[old->partition].path), result.rows,
                             result.files[0].bytes};
    convert_result_free(&result);
    return ok || wrap(err, "cannot rewrite %s", old->path);
}
