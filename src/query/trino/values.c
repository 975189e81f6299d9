#include "query/trino/values.h"

#include "base/members.h"
#include "base/memory.h"
#include "schema/naming.h"
#include "json/coerce_text.h"

static const json_t *argument(const json_t *signature, size_t index) {
    return json_object_get(json_array_get(json_object_get(signature, "arguments"), index), "value");
}

static type_kind kind_of(const char *name, result_use use) {
    static const struct {
        const char *name;
        type_kind kind;
    } kinds[] = {
        {"boolean", TYPE_BOOLEAN}, {"tinyint", TYPE_TINYINT}, {"smallint", TYPE_SMALLINT},
        {"integer", TYPE_INT},     {"bigint", TYPE_BIGINT},   {"real", TYPE_FLOAT},
        {"double", TYPE_DOUBLE},   {"decimal", TYPE_DECIMAL}, {"varbinary", TYPE_BINARY},
        {"date", TYPE_DATE},       {"array", TYPE_ARRAY},     {"map", TYPE_MAP},
        {"row", TYPE_STRUCT},
    };
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (strcmp(name, kinds[i].name) == 0)
            return kinds[i].kind;
    return strcmp(name, "timestamp") == 0 && use == RESULT_FOR_FILE ? TYPE_TIMESTAMP : TYPE_STRING;
}

static void add_type(field *parent, const char *name, const json_t *signature, result_use use,
                     int depth) {
    type_kind kind =
        depth < MAX_DEPTH ? kind_of(member_text(signature, "rawType"), use) : TYPE_STRING;
    field *f = field_add(parent, name, kind);
    if (parent->kind == TYPE_STRUCT && field_find(parent, name) != f)
        field_rename_numbered(f, parent, NULL);
    if (kind == TYPE_DECIMAL) {
        f->precision =
            (uint8_t)MIN(json_integer_value(argument(signature, 0)), MAX_DECIMAL_PRECISION);
        f->scale = (uint8_t)MIN(json_integer_value(argument(signature, 1)), f->precision);
    } else if (kind == TYPE_ARRAY) {
        add_type(f, "element", argument(signature, 0), use, depth + 1);
    } else if (kind == TYPE_MAP) {
        /* Keys come as JSON's, so a nested one is text. */
        const json_t *key = argument(signature, 0);
        bool is_nested = type_is_nested(kind_of(member_text(key, "rawType"), use));
        add_type(f, "key", is_nested ? NULL : key, use, depth + 1);
        add_type(f, "value", argument(signature, 1), use, depth + 1);
    }
    for (size_t i = 0; kind == TYPE_STRUCT && argument(signature, i); i++) {
        const char *given =
            member_text(json_object_get(argument(signature, i), "fieldName"), "name");
        char *own = *given ? text_copy(given) : text_format("field%zu", i);
        add_type(f, own, json_object_get(argument(signature, i), "typeSignature"), use, depth + 1);
        free(own);
    }
}

field trino_schema(const json_t *columns, result_use use) {
    field schema = {.kind = TYPE_STRUCT};
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *c = json_array_get(columns, i);
        add_type(&schema, member_text(c, "name"), json_object_get(c, "typeSignature"), use, 1);
    }
    field_forget_keys(&schema);
    schema_assign_ids(&schema);
    return schema;
}

static bool put_scalar(batch *b, column *c, size_t slot, const json_t *value) {
    char number[32];
    span text = {(const uint8_t *)json_string_value(value), json_string_length(value)};
    if (!text.ptr)
        text = (span){(const uint8_t *)number,
                      json_dumpb(value, number, sizeof number, JSON_ENCODE_ANY)};
    return (json_is_string(value) || text.len <= sizeof number) &&
           coerce_text(c, slot, text, &b->text);
}

static bool put_value(batch *b, column *c, size_t slot, json_t *value);

static bool put_fields(batch *b, column *c, size_t slot, const json_t *values) {
    bool ok = json_array_size(values) == c->type->child_count;
    for (size_t i = 0; ok && i < c->type->child_count; i++)
        ok = put_value(b, &c->children[i], slot, json_array_get(values, i));
    return ok;
}

static bool put_elements(batch *b, column *c, size_t slot, json_t *container) {
    bool is_map = c->type->kind == TYPE_MAP;
    bool ok = is_map ? json_is_object(container) : json_is_array(container);
    size_t end = column_elements(c);
    column *values = &c->children[is_map];
    for (size_t i = 0; i < c->type->child_count; i++)
        column_reserve(&c->children[i],
                       end + json_array_size(container) + json_object_size(container));
    for (size_t i = 0; ok && i < json_array_size(container); i++)
        ok = put_value(b, values, end++, json_array_get(container, i));
    for (void *at = json_object_iter(container); ok && at;
         at = json_object_iter_next(container, at)) {
        span key = {(const uint8_t *)json_object_iter_key(at), json_object_iter_key_len(at)};
        ok = coerce_text(c->children, end, key, &b->text) &&
             put_value(b, values, end, json_object_iter_value(at));
        end++;
    }
    COLUMN_PUT(c, slot, uint32_t, (uint32_t)end);
    return ok;
}

static bool put_value(batch *b, column *c, size_t slot, json_t *value) {
    if (json_is_null(value))
        return true;
    if (c->type->kind != TYPE_STRUCT)
        return (type_is_nested(c->type->kind) ? put_elements(b, c, slot, value)
                                              : put_scalar(b, c, slot, value));
    c->present[slot] = 1;
    return put_fields(b, c, slot, value);
}

bool trino_fill(batch *b, const json_t *data, error *err) {
    size_t rows = json_array_size(data);
    batch_clear(b);
    column_reserve(&b->root, rows);
    bool ok = true;
    for (size_t row = 0; ok && row < rows; row++)
        ok = put_fields(b, &b->root, row, json_array_get(data, row));
    batch_finish(b, rows);
    return ok || fail(err, ERR_INPUT,
                      "Trino gave a value that weir has no place for, such as a time outside the "
                      "years 1 to 9999: cast it to varchar");
}
