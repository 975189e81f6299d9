#include "column/batch.h"

#include "base/memory.h"

static void column_init(column *c, const field *type) {
    *c = (column){.type = type,
                  .present = allocate_zeroed(PADDING, 1),
                  .values = allocate_zeroed(PADDING, 1),
                  .children = type->child_count ? NEW_ARRAY(column, type->child_count) : NULL};
    for (size_t i = 0; i < type->child_count; i++)
        column_init(&c->children[i], &type->children[i]);
}

static void column_free(column *c) {
    for (size_t i = 0; c->children && i < c->type->child_count; i++)
        column_free(&c->children[i]);
    free(c->children);
    free(c->present);
    free(c->values);
}

void batch_init(batch *b, const field *schema) {
    *b = (batch){0};
    column_init(&b->root, schema);
}

void batch_free(batch *b) {
    column_free(&b->root);
    arena_free(&b->text);
    *b = (batch){0};
}

static void set_capacity(column *c, size_t capacity) {
    c->present = reallocate(c->present, capacity + PADDING, 1);
    memset(c->present + c->capacity + PADDING, 0, capacity - c->capacity);
    /* realloc would copy the unused room too, and so make a sparse column take all of it. */
    size_t width = value_width(c->type->kind);
    void *values = memcpy(allocate(capacity * width + PADDING), c->values, c->count * width);
    free(c->values);
    c->values = values;
    c->capacity = capacity;
    if (c->type->kind == TYPE_STRUCT)
        for (size_t i = 0; i < c->type->child_count; i++)
            set_capacity(&c->children[i], capacity);
}

void column_grow(column *c, size_t slots) {
    set_capacity(c, MAX(slots, c->capacity + c->capacity / 2 + 16));
}

static void set_slots(column *c, size_t slots) {
    c->slots = slots;
    for (size_t i = 0; i < c->type->child_count; i++)
        set_slots(&c->children[i], c->type->kind == TYPE_STRUCT ? slots : column_elements(c));
}

void batch_finish(batch *b, size_t rows) {
    b->rows = rows;
    set_slots(&b->root, rows);
}

static void column_clear(column *c) {
    if (c->count || c->type->kind == TYPE_STRUCT)
        memset(c->present, 0, c->slots);
    c->count = c->slots = 0;
    for (size_t i = 0; i < c->type->child_count; i++)
        column_clear(&c->children[i]);
}

void batch_clear(batch *b) {
    column_clear(&b->root);
    b->rows = 0;
    arena_reset(&b->text);
}

void column_roll_back(column *c, size_t from, size_t to) {
    size_t values = 0;
    for (size_t slot = from; slot < to; slot++) {
        values += c->present[slot];
        c->present[slot] = 0;
    }
    if (c->type->kind != TYPE_STRUCT) {
        bool has_elements = type_is_nested(c->type->kind);
        to = has_elements ? column_elements(c) : 0;
        c->count -= values;
        from = has_elements ? column_elements(c) : 0;
    }
    for (size_t i = 0; from < to && i < c->type->child_count; i++)
        column_roll_back(&c->children[i], from, to);
}
