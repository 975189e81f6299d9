#include "convert/unmatched.h"

#include "base/memory.h"
#include "base/suggest.h"

enum { KEYS_SHOWN = 8 };

typedef struct {
    path_step steps[MAX_DEPTH + 1];
    size_t count;
} trail;

static void gather(keys_met *met, const want *w, parser *p, trail *t) {
    if (!w->member_count)
        return;
    parser_keys_met(p, (json_path){t->steps, t->count}, &met->keys);
    if (!met->members)
        met->members = NEW_ARRAY(keys_met, w->member_count);
    for (size_t i = 0; i < w->member_count; i++) {
        t->steps[t->count++].key = w->members[i].key;
        gather(&met->members[i], &w->members[i], p, t);
        t->count--;
    }
}

void keys_met_add(keys_met *met, const want *root, parser *p) {
    gather(met, root, p, &(trail){0});
}

void keys_met_free(keys_met *met, const want *root) {
    for (size_t i = 0; met->members && i < root->member_count; i++)
        keys_met_free(&met->members[i], &root->members[i]);
    free(met->members);
    names_free(&met->keys);
}

static bool was_met(const name_table *keys, span key) {
    for (size_t i = 0; i < keys->count; i++)
        if (span_equal_fold(keys->names[i], key))
            return true;
    return false;
}

static void add_step(buf *path, const want *parent, span key) {
    if (parent->reads == READ_POSITIONS)
        buf_printf(path, "[%.*s]", SPAN_ARG(key));
    else
        buf_printf(path, "%s%.*s", path->len ? "." : "", SPAN_ARG(key));
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The keys are sorted, since threads meet them in any order. */
static void add_hint(buf *note, const name_table *keys, span missing, span outer) {
    arena memory = {0};
    const char **names = NEW_ARRAY(const char *, keys->count);
    for (size_t i = 0; i < keys->count; i++)
        names[i] = arena_text(&memory, keys->names[i]);
    qsort(names, keys->count, sizeof *names, by_text);
    suggestion nearest = {.typed = arena_text(&memory, missing)};
    for (size_t i = 0; i < keys->count; i++)
        suggest_offer(&nearest, names[i]);
    if (nearest.best)
        buf_printf(note, "; did you mean %.*s%s%s?", SPAN_ARG(outer), outer.len ? "." : "",
                   nearest.best);
    for (size_t i = 0; !nearest.best && i < MIN(keys->count, KEYS_SHOWN); i++)
        buf_printf(note, "%s%.60s%s", i ? ", " : "; the keys there are ", names[i],
                   i + 1 == KEYS_SHOWN && keys->count > KEYS_SHOWN ? ", ..." : "");
    if (!keys->count && outer.len)
        buf_printf(note, "; if %.*s is an array, --unnest it or pick an element, as in %.*s[0]",
                   SPAN_ARG(outer), SPAN_ARG(outer));
    free(names);
    arena_free(&memory);
}

static void report(const keys_met *met, const want *parent, buf *path, convert_result *result) {
    size_t outer_len = path->len;
    for (size_t i = 0; met->members && i < parent->member_count; i++) {
        const want *w = &parent->members[i];
        path->len = outer_len;
        add_step(path, parent, w->key);
        if (was_met(&met->keys, w->key)) {
            report(&met->members[i], w, path, result);
        } else if (w->option) {
            for (const want *inner = w; inner->member_count == 1 && !inner->reads;) {
                add_step(path, inner, inner->members->key);
                inner = inner->members;
            }
            buf note = {0};
            buf_printf(&note, "%s %s matches nothing in the input", w->option, buf_text(path));
            if (parent->reads != READ_POSITIONS)
                add_hint(&note, &met->keys, w->key, (span){path->ptr, outer_len});
            *PUSH(result->notes, result->note_count) = text_copy(buf_text(&note));
            buf_free(&note);
        }
    }
}

void unmatched_report(const keys_met *met, const want *root, convert_result *result) {
    buf path = {0};
    report(met, root, &path, result);
    buf_free(&path);
}
