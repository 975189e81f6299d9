#include "convert/shaping.h"

#include "base/memory.h"
#include "convert/unnest.h"
#include "schema/naming.h"

static void name_for_rows(field *parent, size_t first_new, bool is_root, bool for_table) {
    for (field *f = parent->children + first_new; f < parent->children + parent->child_count; f++) {
        free(f->key);
        f->key = f->name;
        f->key_len = strlen(f->name);
        f->name = NULL;
    }
    fields_name_by_keys(parent, first_new, is_root, for_table);
}

static void add_picks(field *to, const pick *object, const field *from, int32_t *last_id,
                      bool for_table) {
    for (const pick *p = object->fields; p < object->fields + object->field_count; p++) {
        int32_t id = ++*last_id;
        const field *source = p->fields ? NULL : field_at(from, p->path);
        field *f = source ? field_add_copy(to, source) : field_add(to, "", TYPE_STRING);
        free(f->name);
        f->name = text_copy(p->name);
        if (p->fields) {
            f->kind = TYPE_STRUCT;
            f->id = id;
            add_picks(f, p, from, last_id, for_table);
            name_for_rows(f, 0, false, for_table);
        } else if (!source) {
            /* It lies inside a column that is read whole, and no record has it. */
            f->id = FIRST_SCAFFOLD_ID - (id - FIRST_BUILT_ID);
        }
    }
}

static void choose_rows(shaping *s, bool for_table) {
    const shape *from = s->shape;
    if (from->wants.is_partial) {
        s->rows = (field){.kind = TYPE_STRUCT};
        add_picks(&s->rows, &from->columns, &s->unselected, &(int32_t){RAW_FIELD_ID}, for_table);
        name_for_rows(&s->rows, 0, true, for_table);
    } else {
        s->rows = field_copy(&s->unselected);
    }
    if (!from->raw)
        return;
    /* The user chose this name, so it is a field of the records that gives way. */
    field *rival = field_find(&s->rows, from->raw);
    if (rival)
        field_rename_numbered(rival, &s->rows, NULL);
    field_add(&s->rows, from->raw, TYPE_STRING)->id = RAW_FIELD_ID;
    name_for_rows(&s->rows, s->rows.child_count - 1, true, for_table);
}

void shaping_init(shaping *s, const shape *from, const field *schema, bool is_guess,
                  bool for_table) {
    *s = (shaping){.shape = from,
                   .records = field_copy(schema),
                   .array_ids = NEW_ARRAY(int32_t, from->unnest_count)};
    schema_assign_ids(&s->records);
    s->parsed = field_copy(&s->records);
    wants_add_placeholders(&from->wants, &s->parsed, is_guess);

    s->unselected = field_copy(&s->parsed);
    for (size_t i = 0; i < from->unnest_count; i++) {
        const field *array = field_at(&s->unselected, from->unnests[i]);
        if (!array || array->kind != TYPE_ARRAY)
            continue;
        s->array_ids[i] = array->id;
        field unnested = unnest_schema(&s->unselected, array->id);
        field_free(&s->unselected);
        s->unselected = unnested;
    }
    choose_rows(s, for_table);

    if (from->formula_count)
        field_remove(&s->parsed,
                     (size_t)(field_find_key(&s->parsed, SPAN(FORMULAS_KEY)) - s->parsed.children));
    field_add(&s->parsed, EXTRA_COLUMN, TYPE_STRING)->id = EXTRA_FIELD_ID;
}

void shaping_free(shaping *s) {
    field_free(&s->records);
    field_free(&s->parsed);
    field_free(&s->unselected);
    field_free(&s->rows);
    free(s->array_ids);
}
