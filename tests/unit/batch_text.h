/* batch_text.h: a batch as short text, for tests to compare: `1 "a" [2 -] {-}`, a row a line. */
#pragma once

#include <inttypes.h>

#include "base/buf.h"
#include "column/batch.h"

static inline size_t values_before(const column *c, size_t slot) {
    size_t count = 0;
    for (size_t i = 0; i < slot; i++)
        count += c->present[i];
    return count;
}

static inline void add_slot(buf *out, const column *c, size_t slot);

static inline void add_children(buf *out, const column *c, size_t from, size_t to) {
    for (size_t slot = from; slot < to; slot++) {
        for (size_t i = 0; i < c->type->child_count; i++) {
            if (slot > from || i)
                buf_add_byte(out, ' ');
            add_slot(out, &c->children[i], slot);
        }
    }
}

static inline void add_slot(buf *out, const column *c, size_t slot) {
    size_t index = values_before(c, slot);
    type_kind kind = c->type->kind;
    const uint8_t *value = (const uint8_t *)c->values + index * value_width(kind);
    if (!c->present[slot]) {
        buf_add_byte(out, '-');
    } else if (kind == TYPE_STRUCT) {
        buf_add_byte(out, '{');
        add_children(out, c, slot, slot + 1);
        buf_add_byte(out, '}');
    } else if (type_is_nested(kind)) {
        buf_add_byte(out, '[');
        add_children(out, c, index ? load32(value - 4) : 0, load32(value));
        buf_add_byte(out, ']');
    } else if (kind == TYPE_STRING || kind == TYPE_BINARY) {
        buf_printf(out, "'%.*s'", SPAN_ARG(*(const span *)value));
    } else if (kind == TYPE_DOUBLE || kind == TYPE_FLOAT) {
        buf_printf(out, "%.17g",
                   kind == TYPE_FLOAT ? *(const float *)value : *(const double *)value);
    } else if (kind == TYPE_BOOLEAN) {
        buf_add_text(out, *value ? "true" : "false");
    } else {
        buf_printf(out, "%" PRId64,
                   value_width(kind) == 4 ? (int32_t)load32(value) : (int64_t)load64(value));
    }
}

static inline void add_batch(buf *out, const batch *b) {
    for (size_t row = 0; row < b->rows; row++) {
        add_children(out, &b->root, row, row + 1);
        buf_add_byte(out, '\n');
    }
}
