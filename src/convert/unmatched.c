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

/* The parser meets no keys inside a selected column that is a map or a string. */
static bool is_missing(const keys_met *met, const want *parent, const want *w) {
    bool is_hidden = !parent->is_partial && parent->reads != READ_PAIRS && !met->keys.count;
    return w->option && !(is_hidden && strcmp(w->option, "--select") == 0);
}

static void report(const keys_met *met, const want *parent, buf *path, convert_result *result) {
    size_t outer_len = path->len;
    for (size_t i = 0; met->members && i < parent->member_count; i++) {
        const want *w = &parent->members[i];
        path->len = outer_len;
        add_step(path, parent, w->key);
        if (was_met(&met->keys, w->key)) {
            report(&met->members[i], w, path, result);
        } else if (is_missing(met, parent, w)) {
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

/* Whether `report` names the path, or a start of it. */
static bool is_reported(const keys_met *met, const want *w, json_path path) {
    for (size_t i = 0; i < path.count && path.steps[i].key.ptr && met->members; i++) {
        const want *inner = want_find(w, path.steps[i].key);
        if (!inner || !was_met(&met->keys, inner->key))
            return inner && is_missing(met, w, inner);
        met = &met->members[inner - w->members];
        w = inner;
    }
    return false;
}

static void add_note(json_path path, const char *says, convert_result *result) {
    buf text = {0};
    path_print(path, &text);
    *PUSH(result->notes, result->note_count) = text_format("--select %s %s", buf_text(&text), says);
    buf_free(&text);
}

static void report_unreached(const keys_met *met, const shaping *plan, const pick *object,
                             convert_result *result) {
    for (const pick *p = object->fields; p < object->fields + object->field_count; p++) {
        report_unreached(met, plan, p, result);
        if (!p->fields && !field_at(&plan->unselected, p->path) &&
            !is_reported(met, &plan->shape->wants, p->path))
            add_note(p->path,
                     "is NULL: the selected column around it has no such field; to read it from "
                     "the records, give it a type, as in NAME:TYPE=PATH",
                     result);
    }
}

void unmatched_report(const keys_met *met, const shaping *plan, const bool *formula_matches,
                      convert_result *result) {
    const shape *how = plan->shape;
    buf path = {0};
    report(met, &how->wants, &path, result);
    buf_free(&path);
    for (size_t i = 0; i < how->formula_count; i++) {
        const formula *f = &how->formulas[i];
        if (!f->program && !formula_matches[i] && !is_reported(met, &how->wants, f->path))
            add_note(f->path, "matches nothing in the input", result);
    }
    report_unreached(met, plan, &how->columns, result);
}
