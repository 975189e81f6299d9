#include "column/flatten.h"

#include "base/memory.h"
#include "schema/naming.h"

static void add_leaves(field *flat, const field *f, const char *outer_name) {
    char *name = outer_name ? text_format("%s_%s", outer_name, f->name) : text_copy(f->name);
    for (size_t i = 0; f->kind == TYPE_STRUCT && i < f->child_count; i++)
        add_leaves(flat, &f->children[i], name);
    if (f->kind != TYPE_STRUCT)
        field_rename(field_add_copy(flat, f), name);
    free(name);
}

field schema_flatten(const field *schema, const field *reserved) {
    field flat = {.kind = TYPE_STRUCT};
    bool *is_inner = NULL;
    for (size_t i = 0, marked = 0; i < schema->child_count; i++) {
        add_leaves(&flat, &schema->children[i], NULL);
        while (marked < flat.child_count)
            *PUSH(is_inner, marked) = schema->children[i].kind == TYPE_STRUCT;
    }
    assert(is_inner);

    name_table taken = {0};
    size_t count = flat.child_count - 1;
    names_claim(&taken, flat.children[count].name);
    for (size_t i = 0; i < reserved->child_count; i++)
        names_claim(&taken, reserved->children[i].name);
    /* Every name that is free as it stands is claimed before any number is given out. */
    bool *has_name = NEW_ARRAY(bool, count);
    for (int inner = 1; inner >= 0; inner--)
        for (size_t i = 0; i < count; i++)
            if (is_inner[i] == inner)
                has_name[i] = names_claim(&taken, flat.children[i].name);
    for (size_t i = 0; i < count; i++)
        if (!has_name[i])
            names_claim_numbered(&taken, &flat.children[i].name);
    names_free(&taken);
    free(has_name);
    free(is_inner);
    return flat;
}

static size_t view_leaves(const column *c, const field *flat, column *columns, size_t count) {
    if (c->type->kind != TYPE_STRUCT) {
        columns[count] = *c;
        columns[count].type = &flat->children[count];
        return count + 1;
    }
    for (size_t i = 0; i < c->type->child_count && count < flat->child_count; i++)
        count = view_leaves(&c->children[i], flat, columns, count);
    return count;
}

batch batch_flatten(const batch *b, const field *flat, column *columns) {
    view_leaves(&b->root, flat, columns, 0);
    return (batch){.root = {.slots = b->rows, .children = columns, .type = flat}, .rows = b->rows};
}
