#include "column/arrow.h"

#include <stdio.h>

static bool format_matches(const char *format, const field *type) {
    static const char *const formats[] = {
        [TYPE_STRING] = "u",  [TYPE_BOOLEAN] = "b", [TYPE_TINYINT] = "c", [TYPE_SMALLINT] = "s",
        [TYPE_INT] = "i",     [TYPE_BIGINT] = "l",  [TYPE_FLOAT] = "f",   [TYPE_DOUBLE] = "g",
        [TYPE_BINARY] = "z",  [TYPE_DATE] = "tdD",  [TYPE_ARRAY] = "+l",  [TYPE_MAP] = "+m",
        [TYPE_STRUCT] = "+s",
    };
    if (type->kind == TYPE_TIMESTAMP)
        return span_starts_with(span_of(format), SPAN("tsu:"));
    if (type->kind != TYPE_DECIMAL)
        return strcmp(format, formats[type->kind]) == 0;
    char decimal[16];
    size_t len = (size_t)snprintf(decimal, sizeof decimal, "d:%d,%d", type->precision, type->scale);
    return strncmp(format, decimal, len) == 0 &&
           (!format[len] || strcmp(format + len, ",128") == 0);
}

bool arrow_type_matches(const arrow_schema *from, const field *type) {
    if (from->dictionary || !format_matches(from->format, type))
        return false;
    const arrow_schema *parent = type->kind == TYPE_MAP ? from->children[0] : from;
    if ((size_t)parent->child_count != type->child_count)
        return false;
    for (size_t i = 0; i < type->child_count; i++)
        if (!arrow_type_matches(parent->children[i], &type->children[i]))
            return false;
    return true;
}

/* Some of an array's values, and the column's slots that they go to. */
typedef struct {
    size_t first, count, slot;
    const uint8_t *allowed; /* the enclosing struct's presence at those slots, or NULL */
} range;

static bool bit_at(const void *bits, size_t index) {
    return ((const uint8_t *)bits)[index / 8] >> (index % 8) & 1;
}

static void copy_range(column *c, const arrow_array *from, range r, arena *text);

static void copy_fields(column *c, const arrow_array *from, range r, arena *text) {
    for (size_t i = 0; i < c->type->child_count; i++)
        copy_range(&c->children[i], from->children[i], r, text);
}

static void copy_elements(column *c, const arrow_array *from, range r, arena *text) {
    const int32_t *starts = (const int32_t *)from->buffers[1] + r.first;
    const arrow_array *elements = from->children[0];
    for (size_t i = 0; i < r.count; i++) {
        if (!c->present[r.slot + i])
            continue;
        range inner = {.first = (size_t)starts[i],
                       .count = (size_t)(starts[i + 1] - starts[i]),
                       .slot = column_elements(c)};
        for (size_t child = 0; child < c->type->child_count; child++)
            column_reserve(&c->children[child], inner.slot + inner.count);
        if (c->type->kind == TYPE_MAP) {
            inner.first += (size_t)elements->offset;
            copy_fields(c, elements, inner, text);
        } else {
            copy_range(c->children, elements, inner, text);
        }
        ((uint32_t *)c->values)[c->count++] = (uint32_t)(inner.slot + inner.count);
    }
}

static void copy_strings(column *c, const arrow_array *from, range r, arena *text) {
    const int32_t *starts = (const int32_t *)from->buffers[1] + r.first;
    size_t len = (size_t)(starts[r.count] - starts[0]);
    span all = arena_copy(text, len ? (span){(const uint8_t *)from->buffers[2] + starts[0], len}
                                    : SPAN(""));
    for (size_t i = 0; i < r.count; i++)
        if (c->present[r.slot + i])
            ((span *)c->values)[c->count++] =
                (span){all.ptr + (starts[i] - starts[0]), (size_t)(starts[i + 1] - starts[i])};
}

static void copy_scalars(column *c, const void *values, range r) {
    type_kind kind = c->type->kind;
    size_t width = value_width(kind);
    for (size_t i = r.first; i < r.first + r.count; i++) {
        if (!c->present[r.slot + i - r.first])
            continue;
        void *to = (uint8_t *)c->values + c->count++ * width;
        if (kind == TYPE_BOOLEAN)
            *(uint8_t *)to = bit_at(values, i);
        else if (kind == TYPE_TINYINT)
            *(int32_t *)to = (int32_t)((const int8_t *)values)[i];
        else if (kind == TYPE_SMALLINT)
            *(int32_t *)to = ((const int16_t *)values)[i];
        else
            memcpy(to, (const uint8_t *)values + i * width, width);
    }
}

static void copy_range(column *c, const arrow_array *from, range r, arena *text) {
    if (!r.count)
        return;
    r.first += (size_t)from->offset;
    const void *validity = from->null_count ? from->buffers[0] : NULL;
    for (size_t i = 0; i < r.count; i++)
        c->present[r.slot + i] =
            (!r.allowed || r.allowed[i]) && (!validity || bit_at(validity, r.first + i));
    r.allowed = c->present + r.slot;
    type_kind kind = c->type->kind;
    if (kind == TYPE_STRUCT)
        copy_fields(c, from, r, text);
    else if (type_is_nested(kind))
        copy_elements(c, from, r, text);
    else if (kind == TYPE_STRING || kind == TYPE_BINARY)
        copy_strings(c, from, r, text);
    else
        copy_scalars(c, from->buffers[1], r);
}

void batch_from_arrow(batch *b, const arrow_array *rows) {
    range all = {.first = (size_t)rows->offset, .count = (size_t)rows->length};
    batch_clear(b);
    column_reserve(&b->root, all.count);
    copy_fields(&b->root, rows, all, &b->text);
    batch_finish(b, all.count);
}
