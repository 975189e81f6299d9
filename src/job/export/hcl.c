#include "job/export/hcl.h"

#include "base/file.h"

void hcl_add_escaped(buf *out, const char *text) {
    for (const uint8_t *c = (const uint8_t *)text; *c; c++) {
        bool is_sign = *c == '$' || *c == '%';
        /* `$${` is the escape for `${`, so a sign before another must not be left bare. */
        if (*c < ' ' || *c == 0x7F || (is_sign && c[1] == *c) || (is_sign && !c[1]))
            buf_printf(out, "\\u%04x", *c);
        else if (*c == '"' || *c == '\\')
            buf_printf(out, "\\%c", *c);
        else if (is_sign && c[1] == '{')
            buf_printf(out, "%c%c", *c, *c);
        else
            buf_add_byte(out, *c);
    }
}

static void add_string(buf *out, const char *text, const char *location) {
    buf_add_byte(out, '"');
    if (location && path_is_within(text, location)) {
        buf_add_text(out, "${local.location}");
        text += strlen(location);
    }
    hcl_add_escaped(out, text);
    buf_add_byte(out, '"');
}

/* A bare `for` would start a loop. */
static void add_key(buf *out, const char *key) {
    if (*key && !key[strspn(key, "abcdefghijklmnopqrstuvwxyz_")] && strcmp(key, "for") != 0)
        buf_add_text(out, key);
    else
        add_string(out, key, NULL);
}

/* Such as a column, or a partition's values. */
static bool fits_a_line(const json_t *value) {
    return json_is_array(value)
               ? !json_array_size(value) || json_is_string(json_array_get(value, 0))
               : !json_object_size(value);
}

static int key_width(const char *key) {
    buf text = {0};
    add_key(&text, key);
    int width = 0;
    for (size_t i = 0; i < text.len; i++)
        width += (text.ptr[i] & 0xC0) != 0x80;
    buf_free(&text);
    return width;
}

static void add_line(buf *out, json_t *value, const char *location) {
    const char *key, *joint = "";
    json_t *item;
    if (json_is_string(value)) {
        add_string(out, json_string_value(value), location);
    } else if (json_is_null(value)) {
        buf_add_text(out, "null");
    } else if (json_is_array(value)) {
        buf_add_byte(out, '[');
        for (size_t i = 0; (item = json_array_get(value, i)); i++) {
            buf_add_text(out, i ? ", " : "");
            add_line(out, item, location);
        }
        buf_add_byte(out, ']');
    } else {
        buf_add_byte(out, '{');
        json_object_foreach(value, key, item) {
            buf_printf(out, "%s ", joint);
            add_key(out, key);
            buf_add_text(out, " = ");
            add_line(out, item, location);
            joint = ",";
        }
        buf_add_text(out, *joint ? " }" : "}");
    }
}

static void add_members(buf *out, json_t *object, const char *location, int depth) {
    const char *key;
    json_t *item;
    int widest = 0;
    json_object_foreach(object, key, item) {
        widest = MAX(widest, key_width(key));
    }
    json_object_foreach(object, key, item) {
        buf_printf(out, "%*s", 2 * depth, "");
        add_key(out, key);
        buf_printf(out, "%*s = ", widest - key_width(key), "");
        add_line(out, item, location);
        buf_add_byte(out, '\n');
    }
}

void hcl_add_value(buf *out, json_t *value, const char *location, int depth) {
    if (fits_a_line(value)) {
        add_line(out, value, location);
        return;
    }
    buf_add_text(out, json_is_array(value) ? "[\n" : "{\n");
    for (size_t i = 0; i < json_array_size(value); i++) {
        buf_printf(out, "%*s", 2 * (depth + 1), "");
        add_line(out, json_array_get(value, i), location);
        buf_add_text(out, ",\n");
    }
    add_members(out, value, location, depth + 1);
    buf_printf(out, "%*s%c", 2 * depth, "", json_is_array(value) ? ']' : '}');
}
