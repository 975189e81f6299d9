#include "schema/flatten.h"

#include "base/memory.h"
#include "schema/naming.h"

typedef struct {
    const field *type;
    char *name;
    bool is_inner, is_named, is_placed;
} leaf;

typedef struct {
    leaf *items;
    size_t count;
} leaves;

static void add_leaves(leaves *all, const field *f, const char *outer_name) {
    char *name = outer_name ? text_format("%s_%s", outer_name, f->name) : text_copy(f->name);
    if (f->kind != TYPE_STRUCT) {
        *PUSH(all->items, all->count) = (leaf){f, name, .is_inner = outer_name != NULL};
        return;
    }
    for (size_t i = 0; i < f->child_count; i++)
        add_leaves(all, &f->children[i], name);
    free(name);
}

static void place(field *flat, leaf *l, const char *name) {
    field_rename(field_add_copy(flat, l->type), name);
    l->is_named = l->is_placed = true;
}

field schema_flatten(const field *schema, const field *reserved, const field *earlier) {
    field flat = {.kind = TYPE_STRUCT};
    const field *last = &schema->children[schema->child_count - 1];
    leaves all = {0};
    for (const field *f = schema->children; f < last; f++)
        add_leaves(&all, f, NULL);

    name_table taken = {0};
    names_claim(&taken, last->name);
    for (size_t i = 0; i < reserved->child_count; i++)
        names_claim(&taken, reserved->children[i].name);
    for (size_t i = 0; earlier && i < earlier->child_count; i++) {
        const field *known = &earlier->children[i];
        for (leaf *l = all.items; l < all.items + all.count; l++)
            if (l->type->id == known->id && !l->is_placed && names_claim(&taken, known->name))
                place(&flat, l, known->name);
    }
    /* Every name that is free as it stands is claimed before any number is given out. */
    for (int inner = 1; inner >= 0; inner--)
        for (leaf *l = all.items; l < all.items + all.count; l++)
            if (l->is_inner == inner && !l->is_named)
                l->is_named = names_claim(&taken, l->name);
    for (leaf *l = all.items; l < all.items + all.count; l++) {
        if (!l->is_named)
            names_claim_numbered(&taken, &l->name);
        if (!l->is_placed)
            place(&flat, l, l->name);
        free(l->name);
    }
    field_add_copy(&flat, last);
    names_free(&taken);
    free(all.items);
    return flat;
}
