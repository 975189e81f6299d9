#include <jansson.h>

#include "base/memory.h"
#include "schema/text.h"
#include "schema/tokens.h"

const char *type_name(type_kind kind) {
    static const char *const names[] = {
        [TYPE_STRING] = "string",     [TYPE_BOOLEAN] = "boolean", [TYPE_TINYINT] = "tinyint",
        [TYPE_SMALLINT] = "smallint", [TYPE_INT] = "int",         [TYPE_BIGINT] = "bigint",
        [TYPE_FLOAT] = "float",       [TYPE_DOUBLE] = "double",   [TYPE_DECIMAL] = "decimal",
        [TYPE_BINARY] = "binary",     [TYPE_DATE] = "date",       [TYPE_TIMESTAMP] = "timestamp",
        [TYPE_ARRAY] = "array",       [TYPE_MAP] = "map",         [TYPE_STRUCT] = "struct",
    };
    return names[kind];
}

const char *epoch_phrase(epoch_unit unit) {
    static const char *const phrases[] = {"", "in seconds", "in milliseconds", "in microseconds",
                                          "in nanoseconds"};
    return phrases[unit];
}

static void print_json_string(span text, buf *out) {
    json_t *string = json_stringn_nocheck((const char *)text.ptr, text.len);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    assert(quoted && "names and keys are UTF-8");
    buf_add_text(out, quoted);
    free(quoted);
    json_decref(string);
}

static bool has_control_character(span text) {
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] < ' ')
            return true;
    return false;
}

static void print_name(span name, buf *out) {
    if (name_is_plain(name)) {
        buf_add_span(out, name);
    } else if (has_control_character(name)) {
        print_json_string(name, out);
    } else {
        buf_add_byte(out, '`');
        for (size_t i = 0; i < name.len; i++) {
            if (name.ptr[i] == '`')
                buf_add_byte(out, '`');
            buf_add_byte(out, name.ptr[i]);
        }
        buf_add_byte(out, '`');
    }
}

static void print_field(const field *f, char separator, buf *out) {
    print_name(span_of(f->name), out);
    buf_add_byte(out, (uint8_t)separator);
    type_print(f, out);
    if (!span_equal(field_key(f), span_of(f->name))) {
        buf_add_text(out, " from ");
        print_json_string(field_key(f), out);
    }
}

void type_print(const field *type, buf *out) {
    buf_add_text(out, type_name(type->kind));
    if (type->kind == TYPE_DECIMAL)
        buf_printf(out, "(%d,%d)", type->precision, type->scale);
    if (type->epoch)
        buf_printf(out, " %s", epoch_phrase(type->epoch));
    if (!type_is_nested(type->kind))
        return;
    buf_add_byte(out, '<');
    for (size_t i = 0; i < type->child_count; i++) {
        if (i)
            buf_add_byte(out, ',');
        if (type->kind == TYPE_STRUCT)
            print_field(&type->children[i], ':', out);
        else
            type_print(&type->children[i], out);
    }
    buf_add_byte(out, '>');
}

void schema_print(const field *schema, buf *out) {
    for (size_t i = 0; i < schema->child_count; i++) {
        print_field(&schema->children[i], ' ', out);
        buf_add_text(out, i + 1 < schema->child_count ? ",\n" : "\n");
    }
}
