#include "format/parquet/schema.h"

#include "base/memory.h"

enum { REQUIRED, OPTIONAL, REPEATED };

/* The members of the LogicalType union. */
enum {
    LOGICAL_NONE,
    LOGICAL_STRING,
    LOGICAL_MAP,
    LOGICAL_LIST,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTEGER = 10,
};

/* Older readers know only the ConvertedType, so both are written. */
static const struct {
    uint8_t logical, converted;
} annotations[TYPE_STRUCT + 1] = {
    [TYPE_STRING] = {LOGICAL_STRING, 0},    [TYPE_MAP] = {LOGICAL_MAP, 1},
    [TYPE_ARRAY] = {LOGICAL_LIST, 3},       [TYPE_DECIMAL] = {LOGICAL_DECIMAL, 5},
    [TYPE_DATE] = {LOGICAL_DATE, 6},        [TYPE_TIMESTAMP] = {LOGICAL_TIMESTAMP, 10},
    [TYPE_TINYINT] = {LOGICAL_INTEGER, 15}, [TYPE_SMALLINT] = {LOGICAL_INTEGER, 16},
};

static void write_logical_type(thrift *element, const field *f) {
    int logical = annotations[f->kind].logical;
    thrift choice = thrift_struct(element, 10), detail = thrift_struct(&choice, logical);
    if (logical == LOGICAL_DECIMAL) {
        thrift_i32(&detail, 1, f->scale);
        thrift_i32(&detail, 2, f->precision);
    } else if (logical == LOGICAL_TIMESTAMP) {
        thrift_bool(&detail, 1, true); /* isAdjustedToUTC */
        thrift unit = thrift_struct(&detail, 2);
        thrift_empty_struct(&unit, 2); /* MICROS */
        thrift_end(&unit);
    } else if (logical == LOGICAL_INTEGER) {
        thrift_field(&detail, 1, THRIFT_BYTE); /* bitWidth */
        buf_add_byte(detail.out, f->kind == TYPE_TINYINT ? 8 : 16);
        thrift_bool(&detail, 2, true); /* isSigned */
    }
    thrift_end(&detail);
    thrift_end(&choice);
}

static thrift begin_element(parquet_schema *s) {
    s->element_count++;
    return thrift_begin(&s->elements);
}

static void add_element(parquet_schema *s, const field *f, bool required) {
    thrift element = begin_element(s);
    bool annotated = annotations[f->kind].logical != LOGICAL_NONE;
    if (!type_is_nested(f->kind)) {
        thrift_i32(&element, 1, physical_type_of(f));
        if (physical_type_of(f) == PHYSICAL_FIXED)
            thrift_i32(&element, 2, sizeof(int128));
    }
    thrift_i32(&element, 3, required ? REQUIRED : OPTIONAL);
    thrift_binary(&element, 4, span_of(f->name));
    if (type_is_nested(f->kind))
        thrift_i32(&element, 5, is_repeated(f) ? 1 : f->child_count);
    if (annotated)
        thrift_i32(&element, 6, annotations[f->kind].converted);
    if (f->kind == TYPE_DECIMAL) {
        thrift_i32(&element, 7, f->scale);
        thrift_i32(&element, 8, f->precision);
    }
    if (f->id > 0)
        thrift_i32(&element, 9, (uint64_t)f->id);
    if (annotated)
        write_logical_type(&element, f);
    thrift_end(&element);
}

/* A group that is no field of ours: the root, or the one that repeats in an array or map. */
static void add_group(parquet_schema *s, const char *name, bool repeated, size_t children) {
    thrift element = begin_element(s);
    if (repeated)
        thrift_i32(&element, 3, REPEATED);
    thrift_binary(&element, 4, span_of(name));
    thrift_i32(&element, 5, children);
    thrift_end(&element);
}

static void add_field(parquet_schema *s, const field *f, bool required, buf *path, size_t depth) {
    size_t parent_len = path->len;
    add_element(s, f, required);
    thrift_item_binary(path, span_of(f->name));
    depth++;
    if (is_repeated(f)) {
        const char *group = f->kind == TYPE_MAP ? "key_value" : "list";
        add_group(s, group, true, f->child_count);
        thrift_item_binary(path, span_of(group));
        depth++;
    } else if (!type_is_nested(f->kind)) {
        *PUSH(s->leaves, s->leaf_count) =
            (parquet_leaf){physical_type_of(f), depth, s->paths.len, path->len};
        buf_add_span(&s->paths, buf_span(path));
    }
    for (size_t i = 0; i < f->child_count; i++)
        add_field(s, &f->children[i], child_is_required(f, i), path, depth);
    path->len = parent_len;
}

parquet_schema parquet_schema_make(const field *schema, size_t columns) {
    parquet_schema s = {0};
    buf path = {0};
    add_group(&s, "schema", false, columns);
    for (size_t i = 0; i < columns; i++)
        add_field(&s, &schema->children[i], false, &path, 0);
    buf_free(&path);
    return s;
}

void parquet_schema_free(parquet_schema *s) {
    buf_free(&s->elements);
    buf_free(&s->paths);
    free(s->leaves);
    *s = (parquet_schema){0};
}
