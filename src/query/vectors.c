#include "query/vectors.h"

#include "base/memory.h"

static duck_type *nested_type_of(const field *type) {
    duck_type **types = NEW_ARRAY(duck_type *, type->child_count);
    const char **names = NEW_ARRAY(const char *, type->child_count);
    for (size_t i = 0; i < type->child_count; i++) {
        types[i] = vector_type_of(&type->children[i]);
        names[i] = type->children[i].name;
    }
    duck_type *made = type->kind == TYPE_ARRAY ? duck.create_list_type(types[0])
                      : type->kind == TYPE_MAP
                          ? duck.create_map_type(types[0], types[1])
                          : duck.create_struct_type(types, names, type->child_count);
    for (size_t i = 0; i < type->child_count; i++)
        duck.destroy_logical_type(&types[i]);
    free((void *)types);
    free((void *)names);
    return made;
}

duck_type *vector_type_of(const field *type) {
    static const uint8_t ids[] = {
        [TYPE_STRING] = DUCK_VARCHAR,        [TYPE_BOOLEAN] = DUCK_BOOLEAN,
        [TYPE_TINYINT] = DUCK_TINYINT,       [TYPE_SMALLINT] = DUCK_SMALLINT,
        [TYPE_INT] = DUCK_INTEGER,           [TYPE_BIGINT] = DUCK_BIGINT,
        [TYPE_FLOAT] = DUCK_FLOAT,           [TYPE_DOUBLE] = DUCK_DOUBLE,
        [TYPE_BINARY] = DUCK_BLOB,           [TYPE_DATE] = DUCK_DATE,
        [TYPE_TIMESTAMP] = DUCK_TIMESTAMP_TZ};
    return type_is_nested(type->kind)   ? nested_type_of(type)
           : type->kind == TYPE_DECIMAL ? duck.create_decimal_type(type->precision, type->scale)
                                        : duck.create_logical_type((duck_type_id)ids[type->kind]);
}

vector_cursor vector_cursor_new(const field *type, arena *memory) {
    vector_cursor at = {.children = arena_allocate(memory, type->child_count * sizeof at)};
    for (size_t i = 0; i < type->child_count; i++)
        at.children[i] = vector_cursor_new(&type->children[i], memory);
    return at;
}

/* Never more than a column's, so on a little-endian CPU a value's first bytes are all of it. */
static size_t width_in_vector(const field *type) {
    if (type->kind == TYPE_DECIMAL)
        return type->precision <= 4 ? 2 : type->precision <= 9 ? 4 : type->precision <= 18 ? 8 : 16;
    return type->kind == TYPE_TINYINT    ? 1
           : type->kind == TYPE_SMALLINT ? 2
                                         : value_width(type->kind);
}

static void fill_fixed(duck_vector *out, const column *c, vector_cursor *at, size_t count) {
    size_t width = width_in_vector(c->type), stride = value_width(c->type->kind);
    const uint8_t *present = c->present + at->slot, *values = c->values;
    uint8_t *to = duck.vector_get_data(out);
    if (width == stride && !memchr(present, 0, count)) {
        memcpy(to, values + at->value * stride, count * width);
        at->value += count;
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (present[i])
            memcpy(to + i * width, values + at->value++ * stride, width);
}

/* Strings have been checked for UTF-8 already. */
static void fill_strings(duck_vector *out, const column *c, vector_cursor *at, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (c->present[at->slot + i]) {
            span text = ((const span *)c->values)[at->value++];
            duck.unsafe_vector_assign_string_element_len(out, i, (const char *)text.ptr, text.len);
        }
}

static void fill_fields(duck_vector *out, const column *c, vector_cursor *at, size_t count) {
    for (size_t i = 0; i < c->type->child_count; i++)
        vector_fill(duck.struct_vector_get_child(out, i), &c->children[i], &at->children[i], count);
}

static void fill_lists(duck_vector *out, const column *c, vector_cursor *at, size_t count) {
    duck_list *lists = duck.vector_get_data(out);
    size_t first = at->children->slot, total = 0;
    for (size_t i = 0; i < count; i++) {
        size_t end =
            c->present[at->slot + i] ? ((const uint32_t *)c->values)[at->value++] - first : total;
        lists[i] = (duck_list){total, end - total};
        total = end;
    }
    duck.list_vector_reserve(out, total);
    duck.list_vector_set_size(out, total);
    if (c->type->kind == TYPE_MAP)
        fill_fields(duck.list_vector_get_child(out), c, at, total);
    else
        vector_fill(duck.list_vector_get_child(out), c->children, at->children, total);
}

void vector_fill(duck_vector *out, const column *c, vector_cursor *at, size_t count) {
    if (!count)
        return;
    const uint8_t *present = c->present + at->slot;
    if (memchr(present, 0, count)) {
        duck.vector_ensure_validity_writable(out);
        uint64_t *validity = duck.vector_get_validity(out);
        for (size_t i = 0; i < count; i++)
            validity[i / 64] &= ~((uint64_t)!present[i] << i % 64);
    }
    type_kind kind = c->type->kind;
    (kind == TYPE_STRUCT                          ? fill_fields
     : type_is_nested(kind)                       ? fill_lists
     : kind == TYPE_STRING || kind == TYPE_BINARY ? fill_strings
                                                  : fill_fixed)(out, c, at, count);
    at->slot += count;
}
