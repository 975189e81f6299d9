#include "column/view.h"

#include "base/buf.h"
#include "base/memory.h"
#include "base/names.h"

struct view {
    batch batch;
    const field **schemas; /* of the sources */
    size_t source_count;
    const column **offered; /* every column of the sources, depth first */
    size_t *choices;        /* for each column of the view, depth first: among those, or none */
    size_t choice_count;
    buf ones; /* a 1 for each row, then a 0 for each */
};

typedef struct {
    name_table ids;
    size_t *places; /* beside `ids` */
    size_t count;
} offers;

static span id_bytes(const field *f) {
    return (span){(const uint8_t *)&f->id, sizeof f->id};
}

static void list_offers(offers *o, const field *parent) {
    for (size_t i = 0; i < parent->child_count; i++) {
        size_t known = o->ids.count, number = names_add(&o->ids, id_bytes(&parent->children[i]));
        *(number < known ? &o->places[number] : PUSH(o->places, known)) = o->count++;
        list_offers(o, &parent->children[i]);
    }
}

static void choose(view *v, column *parent, const field *type, const offers *o) {
    *parent = (column){.type = type, .children = NEW_ARRAY(column, type->child_count)};
    for (size_t i = 0; i < type->child_count; i++) {
        size_t number = names_find(&o->ids, id_bytes(&type->children[i]));
        *PUSH(v->choices, v->choice_count) = number < o->ids.count ? o->places[number] : SIZE_MAX;
        choose(v, &parent->children[i], &type->children[i], o);
    }
}

view *view_new(const field *schema, const field *const *sources, size_t source_count) {
    view *v = NEW(view);
    offers o = {0};
    for (size_t i = 0; i < source_count; i++) {
        *PUSH(v->schemas, v->source_count) = sources[i];
        list_offers(&o, sources[i]);
    }
    v->offered = NEW_ARRAY(const column *, o.count);
    choose(v, &v->batch.root, schema, &o);
    names_free(&o.ids);
    free(o.places);
    return v;
}

static void free_columns(column *parent) {
    for (size_t i = 0; i < parent->type->child_count; i++)
        free_columns(&parent->children[i]);
    free(parent->children);
}

void view_free(view *v) {
    if (!v)
        return;
    free_columns(&v->batch.root);
    free(v->schemas);
    free(v->offered);
    free(v->choices);
    buf_free(&v->ones);
    free(v);
}

static const column **gather_offers(const column **next, const column *parent, const field *type) {
    for (size_t i = 0; i < type->child_count; i++) {
        *next = &parent->children[i];
        next = gather_offers(next + 1, &parent->children[i], &type->children[i]);
    }
    return next;
}

static const size_t *show(view *v, column *parent, const size_t *choice) {
    size_t rows = v->batch.rows;
    for (column *c = parent->children; c < parent->children + parent->type->child_count; c++) {
        column shown = {.present = v->ones.ptr + (c->type->kind == TYPE_STRUCT ? 0 : rows),
                        .values = v->ones.ptr,
                        .slots = rows,
                        .capacity = rows};
        if (*choice != SIZE_MAX)
            shown = *v->offered[*choice];
        shown.type = c->type;
        shown.children = c->children;
        *c = shown;
        choice = show(v, c, choice + 1);
    }
    return choice;
}

const batch *view_of(view *v, const batch *const *sources) {
    size_t rows = sources[0]->rows;
    v->batch.rows = v->batch.root.slots = rows;
    uint8_t *ones = buf_reserve(&v->ones, 2 * rows);
    memset(ones, 1, rows);
    memset(ones + rows, 0, rows + PADDING);
    const column **next = v->offered;
    for (size_t i = 0; i < v->source_count; i++)
        next = gather_offers(next, &sources[i]->root, v->schemas[i]);
    show(v, &v->batch.root, v->choices);
    return &v->batch;
}
