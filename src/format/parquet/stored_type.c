#include "format/parquet/stored_type.h"

#include "format/parquet/element.h"
#include "format/parquet/spec.h"
#include "format/parquet/thrift.h"

static bool damaged(error *err) {
    return fail(err, ERR_INPUT, "its footer is damaged");
}

bool footer_find_schema(span footer, span *schema, error *err) {
    member file[FILE_SCHEMA + 1] = {0};
    wire whole = wire_over(footer);
    take_struct(&whole, file, COUNT(file));
    *schema = file[FILE_SCHEMA].bytes;
    return (!whole.is_broken && file[FILE_SCHEMA].type == THRIFT_LIST) || damaged(err);
}

uint64_t footer_rows(span footer) {
    return number_of(member_of((member){THRIFT_STRUCT, footer}, FILE_ROWS));
}

static bool read_integer(const member *element, stored_type *out) {
    member integer = member_of(element[LOGICAL], IS_INTEGER), width = member_of(integer, 1);
    uint64_t converted = number_of(element[CONVERTED]), size; /* 0 to 3, for 8 to 64 bits */
    bool is_unsigned;
    if (width.bytes.len) {
        size = bits_for(*width.bytes.ptr / 16);
        is_unsigned = member_of(integer, 2).type == THRIFT_FALSE;
    } else if (converted >= AS_UINT8 && converted <= AS_INT64) {
        size = (converted - AS_UINT8) % 4;
        is_unsigned = converted < AS_INT8;
    } else {
        return false;
    }
    size += is_unsigned;
    out->kind = size > 3 ? TYPE_DECIMAL : (type_kind)(TYPE_TINYINT + size);
    out->precision = size > 3 ? 20 : 0;
    return true;
}

static void read_decimal(const member *element, stored_type *out) {
    member decimal = member_of(element[LOGICAL], IS_DECIMAL);
    uint64_t scale = number_of(decimal.type ? member_of(decimal, 1) : element[SCALE]);
    uint64_t precision = number_of(decimal.type ? member_of(decimal, 2) : element[PRECISION]);
    out->kind = TYPE_DECIMAL;
    out->precision = (uint8_t)precision;
    out->scale = (uint8_t)scale;
    if (precision > MAX_DECIMAL_PRECISION || scale > precision)
        out->other = "a decimal of over 38 digits";
}

static void read_leaf(const member *element, stored_type *out) {
    static const type_kind plain[] = {TYPE_BOOLEAN, TYPE_INT,    TYPE_BIGINT, TYPE_TIMESTAMP,
                                      TYPE_FLOAT,   TYPE_DOUBLE, TYPE_BINARY, TYPE_BINARY};
    uint64_t physical = number_of(element[TYPE]);
    member timestamp = member_of(element[LOGICAL], IS_TIMESTAMP);
    out->has_zone = member_of(timestamp, 1).type == THRIFT_TRUE;
    out->has_nanos =
        physical == PHYSICAL_INT96 || member_of(member_of(timestamp, 2), UNIT_NANOS).type;
    if (read_integer(element, out))
        return;
    if (member_of(element[LOGICAL], IS_NULL).type)
        out->is_untyped = true;
    else if (element_is_marked(element, IS_STRING, AS_TEXT) ||
             element_is_marked(element, IS_ENUM, AS_ENUM) ||
             element_is_marked(element, IS_JSON, AS_JSON))
        out->kind = TYPE_STRING;
    else if (element_is_marked(element, IS_DECIMAL, CONVERTED_DECIMAL))
        read_decimal(element, out);
    else if (element_is_marked(element, IS_DATE, AS_DATE))
        out->kind = TYPE_DATE;
    else if (element_is_marked(element, IS_TIMESTAMP, AS_MILLIS) ||
             element_is_marked(element, IS_TIMESTAMP, AS_MICROS))
        out->kind = TYPE_TIMESTAMP;
    else if (element[LOGICAL].type || element[CONVERTED].type || physical >= COUNT(plain))
        out->other = "of a type that Athena does not have";
    else
        out->kind = plain[physical];
}

/* A repeated element has been read as an array, which the group around it only repeats. */
static void unwrap_list(stored_type *list) {
    stored_type *entry = list->children->children;
    bool is_element = entry->kind != TYPE_STRUCT || entry->child_count != 1 || entry->is_flattened;
    list->kind = TYPE_ARRAY;
    list->children = is_element ? entry : entry->children;
}

static void read_group(const member *element, stored_type *out) {
    const stored_type *only = out->child_count == 1 ? out->children : NULL;
    bool repeats = only && only->kind == TYPE_ARRAY;
    out->kind = TYPE_STRUCT;
    if (member_of(element[LOGICAL], IS_VARIANT).type) {
        out->other = "a variant";
    } else if (repeats && element_is_marked(element, IS_LIST, AS_LIST)) {
        unwrap_list(out);
    } else if (repeats && only->children->child_count == 2 && element_is_map(element)) {
        out->kind = TYPE_MAP;
        out->children = only->children->children;
        out->child_count = 2;
    }
}

/* `*left` counts the elements that no parent has claimed, which bounds the memory. */
static bool read_tree(wire *w, const member *parent, uint64_t *left, int depth, arena *memory,
                      stored_type *out) {
    member element[FIELDS] = {0};
    take_struct(w, element, FIELDS);
    uint64_t children = number_of(element[CHILDREN]);
    if (w->is_broken || children > *left || depth > 2 * MAX_DEPTH)
        return false;
    *left -= children;
    out->name = arena_text(memory, element_name(element));
    bool repeats = depth && number_of(element[REPETITION]) == REPEATED;
    if (repeats) {
        *out = (stored_type){out->name, TYPE_ARRAY, .children = arena_allocate(memory, sizeof *out),
                             .child_count = 1};
        out = out->children;
        out->name = "element";
        out->is_flattened = element_is_repeated_struct_of_one(element, parent, *w);
        out->other = out->is_flattened ? "a struct of one field in an old two-level list" : NULL;
    }
    out->children = arena_allocate(memory, children * sizeof *out);
    for (; out->child_count < children; out->child_count++)
        if (!read_tree(w, element, left, depth + 1, memory, &out->children[out->child_count]))
            return false;
    if (!depth)
        out->kind = TYPE_STRUCT;
    else
        (children ? read_group : read_leaf)(element, out);
    return true;
}

bool stored_type_read(span schema, arena *memory, stored_type *out, error *err) {
    *out = (stored_type){0};
    wire w = wire_over(schema);
    int item;
    uint64_t left = take_list_header(&w, &item);
    return (item == THRIFT_STRUCT && left <= schema.len &&
            read_tree(&w, NULL, &left, 0, memory, out)) ||
           damaged(err);
}
