/* What a tree of wants does to a schema. */
#include <stdio.h>

#include "base/memory.h"
#include "convert/wants.h"
#include "schema/naming.h"

static field *inside_arrays(const field *f) {
    while (f && f->kind == TYPE_ARRAY && f->child_count)
        f = f->children;
    return (field *)f;
}

static const want *want_for(const want *parent, const field *f) {
    return want_match(parent, field_key(f));
}

/* NULL also if the field that its key matches belongs to another spelling. */
static field *field_for(const field *parent, const want *parent_want, const want *w) {
    field *f = parent && parent->kind == TYPE_STRUCT ? field_find_key(parent, w->key) : NULL;
    return f && (!parent_want->is_partial || want_for(parent_want, f) == w) ? f : NULL;
}

static void set_type(field *f, const field *type) {
    field typed = field_copy(type);
    free(typed.name);
    free(typed.key);
    typed.name = f->name;
    typed.key = f->key;
    typed.key_len = f->key_len;
    f->name = f->key = NULL;
    field_free(f);
    *f = typed;
}

/* A field for the key, of the kind that its reading needs and as yet empty. Returns the part of it
 * that the want's type or members describe. */
static field *add_field(field *parent, const want *w, bool for_table) {
    field *f = PUSH(parent->children, parent->child_count);
    *f = (field){.key = text_from_span(w->key),
                 .key_len = w->key.len,
                 .kind = w->reads == READ_ELEMENTS ? TYPE_ARRAY : TYPE_STRUCT};
    fields_name_by_keys(parent, parent->child_count - 1, !parent->name, for_table);
    return f->kind == TYPE_ARRAY ? field_add(f, "element", TYPE_STRUCT) : f;
}

static bool is_hollow(const field *f) {
    f = inside_arrays(f);
    return type_is_nested(f->kind) && !f->child_count;
}

/* Positions of an array, and keys of a map, become a struct with a field for each that is wanted.
 */
static void spread(field *f, const want *w) {
    field spread = {.kind = TYPE_STRUCT};
    for (size_t i = 0; i < w->member_count; i++)
        set_type(add_field(&spread, &(want){.key = w->members[i].key}, false),
                 &f->children[f->child_count - 1]);
    set_type(f, &spread);
    field_free(&spread);
}

/* Whether the field stays. One that has an id is a table's, and was settled by these wants. */
static bool narrow(field *f, const want *w) {
    if (f->id)
        return true;
    if (w->type || (w->reads == READ_PAIRS && f->kind != TYPE_STRUCT))
        return false;
    if (!w->is_partial)
        f = inside_arrays(f);
    else if (w->reads == READ_ELEMENTS && (f->kind != TYPE_ARRAY || !(f = f->children)))
        return false;
    else if (f->kind == (w->reads == READ_POSITIONS ? TYPE_ARRAY : TYPE_MAP))
        spread(f, w);
    if (f->kind != TYPE_STRUCT)
        return !w->is_partial;
    wants_narrow(w, f);
    return f->child_count;
}

void wants_narrow(const want *root, field *schema) {
    for (size_t i = schema->child_count; i--;) {
        const want *w = want_for(root, &schema->children[i]);
        if (w ? !narrow(&schema->children[i], w) : root->is_partial)
            field_remove(schema, i);
    }
}

bool wants_are_open(const want *root, const field *schema, bool is_closed) {
    if (root->type)
        return false;
    bool is_open = !root->is_partial && !root->lists_keys &&
                   (!schema || !is_closed || root->reads == READ_PAIRS);
    for (const want *w = root->members; !is_open && w < root->members + root->member_count; w++)
        is_open = wants_are_open(w, field_for(inside_arrays(schema), root, w), is_closed);
    return is_open;
}

/* Inference appends, so the fields of `base` come first. */
static void keep_out(field *f, const field *base, const want *w, bool is_closed) {
    if (w && w->type && !(f->kind == TYPE_ARRAY && w->reads == READ_ELEMENTS)) {
        /* A stored field keeps its ids. */
        set_type(f, base ? base : w->type);
        return;
    }
    is_closed = is_closed && base && !(w && w->reads == READ_PAIRS);
    for (size_t i = f->child_count; i--;) {
        field *child = &f->children[i];
        const field *known = base && i < base->child_count ? &base->children[i] : NULL;
        const want *inner = f->kind == TYPE_STRUCT ? want_for(w, child) : NULL;
        want element = w ? *w : (want){0};
        element.reads = READ_AS_IS;
        keep_out(child, known, f->kind == TYPE_ARRAY ? &element : inner, is_closed);
        bool has_no_keys = inner && inner->reads == READ_PAIRS && child->kind != TYPE_STRUCT;
        if (f->kind == TYPE_STRUCT && !known &&
            ((is_closed && !inner) || has_no_keys || is_hollow(child)))
            field_remove(f, i);
    }
}

static void put_in_listed_order(field *pivot, const want *w) {
    field *next = pivot->children;
    for (size_t i = 0; i < w->member_count; i++) {
        field *f = field_for(pivot, w, &w->members[i]);
        if (!f || f < next)
            continue;
        field moved = *f;
        memmove(next + 1, next, (size_t)(f - next) * sizeof *f);
        *next++ = moved;
    }
}

static void add_typed(field *parent, const want *root, bool for_table) {
    for (const want *w = root->members; w < root->members + root->member_count; w++) {
        field *f = inside_arrays(field_for(parent, root, w));
        /* What is merely on the way to a pivot may yet turn out to be an array. */
        bool is_new = !f && !w->is_pin && (root->is_partial || w->reads || w->type);
        if (is_new)
            f = add_field(parent, w, for_table);
        if (is_new && w->type)
            set_type(f, w->type);
        else if (f && f->kind == TYPE_STRUCT)
            add_typed(f, w, for_table);
        if (is_new && is_hollow(f))
            field_remove(parent, parent->child_count - 1);
    }
    if (root->lists_keys)
        put_in_listed_order(parent, root);
}

void wants_settle(const want *root, field *inferred, const field *base, bool is_closed,
                  bool for_table) {
    keep_out(inferred, base, root, is_closed);
    add_typed(inferred, root, for_table);
}

typedef struct {
    int32_t count;
    bool is_guess;
} placeholders;

static bool needs_field(const want *w) {
    bool needs = w->is_column || w->is_partial || w->reads == READ_ELEMENTS;
    for (size_t i = 0; !needs && i < w->member_count; i++)
        needs = needs_field(&w->members[i]);
    return needs;
}

static void make_scalar(field *f, bool is_column, placeholders *made) {
    f->kind = TYPE_STRING;
    f->id = (is_column ? FIRST_WAITING_ID : FIRST_SCAFFOLD_ID) + ++made->count;
    /* Scaffolding is never written, so a value that met it has to go to _extra. */
    f->origin = is_column && !made->is_guess ? ORIGIN_SETTLED : ORIGIN_UNTYPED;
}

static void add_placeholders(field *parent, const want *root, placeholders *made) {
    for (const want *w = root->members; w < root->members + root->member_count; w++) {
        field *f = inside_arrays(field_for(parent, root, w));
        bool is_new = !f && needs_field(w);
        if (is_new) {
            f = add_field(parent, w, false);
            parent->children[parent->child_count - 1].id = FIRST_SCAFFOLD_ID + ++made->count;
            f->id = FIRST_SCAFFOLD_ID + ++made->count;
        }
        if (f && f->kind == TYPE_STRUCT)
            add_placeholders(f, w, made);
        if (!is_new || f->child_count)
            continue;
        if (w->is_partial || w->reads == READ_PAIRS)
            make_scalar(field_add(f, "weir:nothing", TYPE_STRING), false, made);
        else
            make_scalar(f, w->is_column, made);
    }
    if (root->lists_keys)
        put_in_listed_order(parent, root);
}

void wants_add_placeholders(const want *root, field *schema, bool is_guess) {
    add_placeholders(schema, root, &(placeholders){.is_guess = is_guess});
}

void placeholders_remove(field *schema, int32_t first) {
    for (size_t i = schema->child_count; i--;) {
        field *f = &schema->children[i];
        placeholders_remove(f, first);
        if (type_is_nested(f->kind) ? !f->child_count : f->id >= first && f->id < FIRST_BUILT_ID)
            field_remove(schema, i);
    }
}

field *field_at(const field *schema, json_path path) {
    for (size_t i = 0; schema && i < path.count; i++) {
        char digits[24];
        snprintf(digits, sizeof digits, "%zu", path.steps[i].index);
        span key = path.steps[i].key.ptr ? path.steps[i].key : span_of(digits);
        schema = schema->kind == TYPE_STRUCT ? field_find_key(schema, key) : NULL;
    }
    return (field *)schema;
}
