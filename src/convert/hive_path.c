#include "convert/hive_path.h"

#include "format/value_text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

static bool needs_escape(uint8_t c) {
    return c < 0x20 || c == 0x7F || strchr("\"#%'*/:=?\\{[]^", c);
}

/* Readers take these for NULL, unless a letter is escaped. */
static bool looks_null(span text) {
    return span_equal_fold(text, SPAN("null")) || span_equal_fold(text, SPAN(NULL_PARTITION));
}

static void add_escaped(buf *out, span text, bool escapes_first) {
    for (size_t i = 0; i < text.len; i++) {
        if (needs_escape(text.ptr[i]) || (i == 0 && escapes_first))
            buf_printf(out, "%%%02X", text.ptr[i]);
        else
            buf_add_byte(out, text.ptr[i]);
    }
}

void hive_add_folder(buf *out, const char *name, span value) {
    add_escaped(out, span_of(name), false);
    buf_add_byte(out, '=');
    if (value.ptr)
        add_escaped(out, value, looks_null(value));
    else
        buf_add_text(out, NULL_PARTITION);
    buf_add_byte(out, '/');
}

void hive_add_value(const field *type, const void *value, buf *out) {
    size_t start = out->len;
    scalar_text_add(type, value, out);
    uint8_t *t =
        type->kind == TYPE_TIMESTAMP ? memchr(out->ptr + start, 'T', out->len - start) : NULL;
    if (t) {
        *t = ' ';
        out->len--;
    }
}

bool hive_can_hold(const field *key, span text, size_t room) {
    if (text.len == 0 || text.len > NAME_MAX)
        return false;
    if (3 * (strlen(key->name) + text.len) < NAME_MAX && (!room || 3 * text.len <= room))
        return true;
    buf folder = {0};
    hive_add_folder(&folder, key->name, text);
    bool fits = folder.len - 1 <= NAME_MAX;
    folder.len = 0;
    add_escaped(&folder, text, looks_null(text));
    fits &= !room || folder.len <= room;
    buf_free(&folder);
    return fits;
}

void hive_unescape(span escaped, buf *out) {
    for (size_t i = 0; i < escaped.len; i++) {
        const uint8_t *p = escaped.ptr + i;
        if (*p == '%' && i + 2 < escaped.len && isxdigit(p[1]) && isxdigit(p[2])) {
            buf_add_byte(out, (uint8_t)strtol((const char[]){(char)p[1], (char)p[2], 0}, NULL, 16));
            i += 2;
        } else {
            buf_add_byte(out, *p);
        }
    }
}

span hive_find_value(span folders, span name) {
    buf start = {0};
    add_escaped(&start, name, false);
    buf_add_byte(&start, '=');
    span value = SPAN(NULL_PARTITION);
    for (const uint8_t *slash; folders.len && (slash = memchr(folders.ptr, '/', folders.len));) {
        if (span_starts_with(folders, buf_span(&start)))
            value = span_between(folders.ptr + start.len, slash);
        folders = span_between(slash + 1, folders.ptr + folders.len);
    }
    buf_free(&start);
    return value;
}
