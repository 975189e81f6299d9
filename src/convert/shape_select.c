/* --select: which columns the parser can fill as it goes, and which have to be formulas. */
#include <stdio.h>

#include "base/memory.h"
#include "convert/shape.h"
#include "schema/naming.h"

enum { MAX_OBJECT_DEPTH = 20 };

/* A pick that has no fields, before it is known who fills it. */
typedef struct {
    pick *pick;
    const char *label, *program;
    const field *type;
    json_path path; /* in the records */
} leaf;

typedef struct {
    shape *shape;
    const want *readings;
    leaf *leaves;
    size_t leaf_count;
    name_table labels; /* of the formulas */
} selection;

static pick *add_field(shape *s, pick *object) {
    /* An arena cannot grow an array in place, so it is copied at each power of two. */
    size_t count = object->field_count++;
    if (!(count & (count - 1))) {
        pick *grown = arena_allocate(&s->memory, MAX(2 * count, 1) * sizeof *grown);
        for (size_t i = 0; i < count; i++)
            grown[i] = object->fields[i];
        object->fields = grown;
    }
    return &object->fields[count];
}

static const pick *find_field(const pick *object, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (span_equal_fold(span_of(object->fields[i].name), span_of(name)))
            return &object->fields[i];
    return NULL;
}

static const char *read_name(const char *p, span *name) {
    const char *word = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    bool is_quoted = *p == '"';
    *name = (span){(const uint8_t *)p + is_quoted,
                   is_quoted ? strcspn(p + 1, "\"\\") : strspn(p, word)};
    p += is_quoted + name->len;
    return name->len && (!is_quoted || *p == '"') ? skip_blanks(p + is_quoted) : NULL;
}

/* Reads a path, or `{a: .x.y, "b c": {...}, d}`. Returns where it ends; NULL for any other jq. */
static const char *read_plain(shape *s, const char *p, pick *out, int depth) {
    p = skip_blanks(p);
    if (*p != '{' || depth == MAX_OBJECT_DEPTH) {
        json_path path;
        p = path_read(p, &path);
        out->path = path_copy(path, &s->memory);
        free(path.steps);
        return path.count < MAX_DEPTH ? p : NULL;
    }
    do {
        span name;
        if (!(p = read_name(skip_blanks(p + 1), &name)))
            return NULL;
        pick *f = add_field(s, out);
        f->name = arena_text(&s->memory, name);
        if (find_field(out, out->field_count - 1, f->name))
            return NULL;
        f->path = path_copy((json_path){&(path_step){.key = name}, *p != ':'}, &s->memory);
        if (*p == ':')
            p = read_plain(s, p + 1, f, depth + 1);
    } while (p && *p == ',');
    return p && *p == '}' ? skip_blanks(p + 1) : NULL;
}

static bool has_same_fields(const pick *p, const field *type) {
    bool is_same = !p->fields || (type->kind == TYPE_STRUCT && type->child_count == p->field_count);
    for (size_t i = 0; is_same && p->fields && i < p->field_count; i++)
        is_same = span_equal_fold(field_key(&type->children[i]), span_of(p->fields[i].name)) &&
                  has_same_fields(&p->fields[i], &type->children[i]);
    return is_same;
}

static void add_leaves(selection *all, leaf l) {
    l.path = l.pick->path;
    if (!l.pick->fields)
        *PUSH(all->leaves, all->leaf_count) = l;
    for (size_t i = 0; l.pick->fields && i < l.pick->field_count; i++) {
        char *label = text_format("%s.%s", l.label, l.pick->fields[i].name);
        add_leaves(all, (leaf){&l.pick->fields[i], arena_text(&all->shape->memory, span_of(label)),
                               .type = l.type ? &l.type->children[i] : NULL});
        free(label);
    }
}

static const char *name_of_path(shape *s, json_path path) {
    buf name = {0};
    for (const path_step *step = path.steps; step < path.steps + path.count; step++) {
        if (step->key.ptr)
            buf_printf(&name, "%s%.*s", name.len ? "_" : "", SPAN_ARG(step->key));
        else
            buf_printf(&name, "_%zu", step->index);
    }
    const char *kept = arena_text(&s->memory, buf_span(&name));
    buf_free(&name);
    return kept;
}

static bool read_column(shape *s, span text, name_table *taken, error *err) {
    const named_expression *e = shape_read_expression(s, text, err);
    if (!e)
        return false;
    pick *p = add_field(s, &s->columns);
    if (!e->program) {
        if (strchr(e->name, '|') && !strchr(e->name, '"'))
            return fail(err, ERR_USAGE, "a jq program needs a name, as in NAME=JQ");
        if (!expression_path(span_of(e->name), &s->memory, &p->path, err))
            return false;
        char *name = text_copy(name_of_path(s, p->path));
        names_claim_numbered(taken, &name);
        p->name = arena_text(&s->memory, span_of(name));
        free(name);
        return true;
    }
    const char *end = read_plain(s, e->program, p, 0);
    if (!end || *end || (e->has_type && !has_same_fields(p, &e->type)))
        *p = (pick){0};
    p->name = arena_text(&s->memory, span_unquote(span_of(e->name)));
    if (!*p->name)
        return fail(err, ERR_USAGE, "the column's name is empty");
    return names_claim(taken, p->name) || fail(err, ERR_USAGE, "another column has that name");
}

/* `a,b.c:int` is two columns. A jq program owns all the commas after it. */
static bool read_columns(shape *s, const char *text, name_table *taken, error *err) {
    for (span rest = span_of(text); rest.ptr;) {
        span all = rest, item = expression_next_listed(&rest);
        if (memchr(item.ptr, '=', item.len)) {
            item = all;
            rest = (span){0};
        }
        if (!read_column(s, item, taken, err))
            return wrap(err, "--select %.200s", text);
    }
    return true;
}

static span key_of(shape *s, path_step step) {
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", step.index);
    return step.key.ptr ? step.key : arena_copy(&s->memory, span_of(digits));
}

/* Positions are seen through. */
static const want *reading_after(const want *how, path_step step) {
    return step.key.ptr ? want_match(how, step.key) : how;
}

/* Whether the paths spell one key in two ways, which a record may or may not tell apart. */
static bool differ_by_case(json_path a, json_path b) {
    for (size_t i = 0; i < MIN(a.count, b.count); i++) {
        span left = a.steps[i].key, right = b.steps[i].key;
        if (!span_equal_fold(left, right))
            return false;
        if (!span_equal(left, right))
            return true;
    }
    return false;
}

static bool reshapes(const want *how) {
    return how && (want_has_reading(how, READ_PAIRS) || want_has_reading(how, READ_ELEMENTS));
}

/* Whether an inferred column holds the path. It may turn out to be a map or a string, and so have
 * no field for it. A pivot is sure to be a struct. */
static bool is_in_inferred(const selection *all, json_path path) {
    const want *w = &all->shape->wants, *how = all->readings;
    bool is_inside = false;
    for (const path_step *step = path.steps; step < path.steps + path.count; step++) {
        is_inside |= w && !w->is_partial;
        if (how && how->reads == READ_PAIRS && step == path.steps + path.count - 1)
            return false;
        w = want_find(w, key_of(all->shape, *step));
        how = reading_after(how, *step);
    }
    return is_inside && !all->shape->has_schema && !reshapes(how);
}

/* Whether the parser can fill a column from this path as well as all that it is asked already. Each
 * value is read once, as one type. */
static bool is_direct(const selection *all, json_path path, const field *type) {
    const want *w = &all->shape->wants, *how = all->readings;
    bool is_in_whole = false;
    if (path.count && span_equal_fold(path.steps->key, SPAN(FORMULAS_KEY)))
        return false;
    for (size_t i = 0; i < all->leaf_count; i++)
        if (differ_by_case(path, all->leaves[i].path))
            return false;
    for (const path_step *step = path.steps; step < path.steps + path.count; step++) {
        is_in_whole |= w && !w->is_partial;
        if (w && (w->type || (w->member_count && (w->reads == READ_POSITIONS) == !!step->key.ptr)))
            return false;
        if (!step->key.ptr &&
            (is_in_whole || (how && (how->reads || want_has_reading(how, READ_ELEMENTS)))))
            return false;
        w = want_find(w, key_of(all->shape, *step));
        how = reading_after(how, *step);
    }
    if (w && w->is_partial)
        return false;
    if (w || is_in_whole)
        return !type && !(w && w->type && !how);
    return !type || !reshapes(how) || (how->reads == READ_ELEMENTS && !how->member_count);
}

/* A leaf takes all that lies below it; with `option` NULL and no leaf, the path is only kept. */
static void add_path(selection *all, json_path path, const want *as) {
    want *w = &all->shape->wants;
    const want *how = all->readings;
    for (const path_step *step = path.steps; step < path.steps + path.count; step++) {
        if (!step->key.ptr)
            w->reads = READ_POSITIONS;
        how = reading_after(how, *step);
        span key = how && step->key.ptr ? how->key : key_of(all->shape, *step);
        want *known = want_find(w, key);
        want added = {.key = key, .reads = how ? how->reads : READ_AS_IS, .option = as->option};
        bool is_leaf = step == path.steps + path.count - 1 && !as->is_partial;
        if (!known && w->is_partial && is_leaf) {
            if (how)
                added = want_copy(how);
            added.key = key;
            added.option = as->option;
            added.is_column = true;
            added.is_pin = false;
            added.type = as->type ? as->type : added.type;
        }
        added.is_partial = w->is_partial && !is_leaf;
        w = known ? known : want_add(w, added);
    }
}

static void add_formula(selection *all, const leaf *l, want *types) {
    shape *s = all->shape;
    /* The column `a.b` and the field b of the column `a` would share a label. */
    char *unique = text_copy(l->label);
    names_claim_numbered(&all->labels, &unique);
    const char *label = arena_text(&s->memory, span_of(unique));
    free(unique);
    *PUSH(s->formulas, s->formula_count) = (formula){label, l->program, l->path};
    path_step steps[] = {{.key = SPAN(FORMULAS_KEY)}, {.key = span_of(label)}};
    l->pick->path = path_copy((json_path){steps, COUNT(steps)}, &s->memory);
    want_add(types, (want){.key = l->pick->path.steps[1].key, .is_column = true, .type = l->type});
    types->key = l->pick->path.steps[0].key;
}

static void add_leaf(selection *all, const leaf *l, want *types) {
    bool is_inside = is_in_inferred(all, l->path);
    /* A formula's path is wanted all the same where that is harmless, for the keys near it. */
    const field *type = is_inside ? NULL : l->type;
    bool is_wanted = !l->program && is_direct(all, l->path, type);
    if (is_wanted)
        add_path(all, l->path, &(want){.type = type, .option = "--select"});
    if (!is_wanted || is_inside)
        add_formula(all, l, types);
}

/* Reading a key's value into a column spares each row a search through its text. */
static void add_key(selection *all, const partition_rule *rule) {
    shape *s = all->shape;
    const named_expression *e = &rule->is;
    error unusable;
    pick key = {0};
    const char *end = e->program ? read_plain(s, e->program, &key, MAX_OBJECT_DEPTH) : "";
    if (rule->is_arrival || !end || *end ||
        (!e->program && (find_field(&s->columns, s->columns.field_count, e->name) ||
                         !expression_path(span_of(e->name), &s->memory, &key.path, &unusable))))
        return;
    const field *type = e->program || e->has_type ? &e->type : NULL;
    if (is_direct(all, key.path, type))
        add_path(all, key.path, &(want){.type = type});
}

bool shape_select(shape *s, const reshape_options *options, const partition_rules *keys,
                  const want *readings, error *err) {
    name_table taken = {0};
    names_claim(&taken, EXTRA_COLUMN);
    if (options->raw)
        names_claim(&taken, options->raw);
    size_t first = s->expression_count;
    bool ok = true;
    for (size_t i = 0; ok && i < options->select_count; i++)
        ok = read_columns(s, options->select[i], &taken, err);
    names_free(&taken);

    selection all = {.shape = s, .readings = readings};
    for (size_t i = 0; ok && i < s->columns.field_count; i++) {
        const named_expression *e = &s->expressions[first + i];
        pick *p = &s->columns.fields[i];
        add_leaves(&all, (leaf){p, p->name, p->path.count ? NULL : e->program,
                                .type = e->has_type ? &e->type : NULL});
    }
    s->wants.is_partial = true;
    want types = {.is_partial = true};
    /* Short paths go first, so that a longer one finds out what is read whole. */
    for (size_t length = 0; length < MAX_DEPTH; length++)
        for (size_t i = 0; i < all.leaf_count; i++)
            if (all.leaves[i].path.count == length)
                add_leaf(&all, &all.leaves[i], &types);
    for (size_t i = 0; i < keys->count; i++)
        add_key(&all, &keys->items[i]);
    for (size_t i = 0; i < s->unnest_count; i++)
        add_path(&all, s->unnests[i], &(want){.is_partial = true, .option = "--unnest"});
    if (s->formula_count)
        want_add(&s->wants, types);
    free(all.leaves);
    names_free(&all.labels);
    return ok;
}
