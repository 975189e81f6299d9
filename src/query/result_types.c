#include "query/result_types.h"

#include "base/memory.h"

static bool set_decimal(field *f, uint8_t precision, uint8_t scale, bool needs_cast) {
    f->kind = TYPE_DECIMAL;
    f->precision = precision;
    f->scale = scale;
    return needs_cast;
}

static bool set_scalar(field *f, duck_type *type, result_use use) {
    static const struct {
        duck_type_id id;
        type_kind kind;
        bool needs_cast, lacks_zone;
    } scalars[] = {
        {DUCK_VARCHAR, TYPE_STRING, false, false},
        {DUCK_BOOLEAN, TYPE_BOOLEAN, false, false},
        {DUCK_TINYINT, TYPE_TINYINT, false, false},
        {DUCK_SMALLINT, TYPE_SMALLINT, false, false},
        {DUCK_INTEGER, TYPE_INT, false, false},
        {DUCK_BIGINT, TYPE_BIGINT, false, false},
        {DUCK_UTINYINT, TYPE_SMALLINT, true, false},
        {DUCK_USMALLINT, TYPE_INT, true, false},
        {DUCK_UINTEGER, TYPE_BIGINT, true, false},
        {DUCK_FLOAT, TYPE_FLOAT, false, false},
        {DUCK_DOUBLE, TYPE_DOUBLE, false, false},
        {DUCK_BLOB, TYPE_BINARY, false, false},
        {DUCK_DATE, TYPE_DATE, false, false},
        {DUCK_TIMESTAMP_TZ, TYPE_TIMESTAMP, false, false},
        {DUCK_TIMESTAMP, TYPE_TIMESTAMP, false, true},
        {DUCK_TIMESTAMP_S, TYPE_TIMESTAMP, true, true},
        {DUCK_TIMESTAMP_MS, TYPE_TIMESTAMP, true, true},
        {DUCK_TIMESTAMP_NS, TYPE_TIMESTAMP, true, true},
    };
    duck_type_id id = duck.get_type_id(type);
    if (id == DUCK_DECIMAL)
        return set_decimal(f, duck.decimal_width(type), duck.decimal_scale(type), false);
    if (id == DUCK_UBIGINT)
        return set_decimal(f, 20, 0, true);
    /* It can have a 39th digit: text shows that, and the cast refuses it for a file. */
    if (id == DUCK_HUGEINT)
        return set_decimal(f, MAX_DECIMAL_PRECISION, 0, use == RESULT_FOR_FILE);
    for (size_t i = 0; i < COUNT(scalars); i++) {
        if (scalars[i].id == id && !(scalars[i].lacks_zone && use == RESULT_FOR_TEXT)) {
            f->kind = scalars[i].kind;
            return scalars[i].needs_cast;
        }
    }
    f->kind = TYPE_STRING;
    return true;
}

static bool add_child(field *parent, const char *name, duck_type *type, result_use use);

static bool set_struct(field *f, duck_type *type, result_use use) {
    f->kind = TYPE_STRUCT;
    bool needs_cast = false;
    for (uint64_t i = 0; i < duck.struct_type_child_count(type); i++) {
        char *name = duck.struct_type_child_name(type, i);
        needs_cast |= result_column_add(f, name, duck.struct_type_child_type(type, i), use);
        duck.free(name);
    }
    return needs_cast;
}

static bool set_map(field *f, duck_type *type, result_use use) {
    f->kind = TYPE_MAP;
    bool needs_cast = add_child(f, "key", duck.map_type_key_type(type), use);
    if (type_is_nested(f->children[0].kind)) {
        field_remove(f, 0);
        field_add(f, "key", TYPE_STRING);
        needs_cast = true;
    }
    return add_child(f, "value", duck.map_type_value_type(type), use) || needs_cast;
}

static bool add_child(field *parent, const char *name, duck_type *type, result_use use) {
    field *f = field_add(parent, name, TYPE_ARRAY);
    bool needs_cast = true;
    switch (duck.get_type_id(type)) {
    case DUCK_LIST:
        needs_cast = add_child(f, "element", duck.list_type_child_type(type), use);
        break;
    case DUCK_ARRAY:
        add_child(f, "element", duck.array_type_child_type(type), use);
        break;
    case DUCK_MAP:
        needs_cast = set_map(f, type, use);
        break;
    case DUCK_STRUCT:
        needs_cast = set_struct(f, type, use);
        break;
    default:
        needs_cast = set_scalar(f, type, use);
    }
    duck.destroy_logical_type(&type);
    return needs_cast;
}

bool result_column_add(field *schema, const char *name, duck_type *type, result_use use) {
    char *unique = *name ? text_copy(name) : text_format("v%zu", schema->child_count + 1);
    for (size_t number = 2; field_find(schema, unique); number++) {
        free(unique);
        unique = text_format("%s_%zu", name, number);
    }
    bool needs_cast = add_child(schema, unique, type, use);
    free(unique);
    return needs_cast;
}
