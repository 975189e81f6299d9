/* pair_scan.h: reads an entry of a pairs array. For *.isa.c files. */
#pragma once

#include "json/pair_reader.h"
#include "json/scan.h"

/* The entry, its value and a second value inside that. */
enum { PAIR_DEPTH = 3 };

/* To after a value that is not an object or array; or NULL. */
ALWAYS_INLINE const uint8_t *scan_pair_value(const uint8_t *p, slot_kind slot, pair_value *v) {
    bool is_quoted = *p == '"';
    json_kind kind;
    const uint8_t *end;
    if (slot >= SLOT_INTEGER && (end = scan_number(p + is_quoted, &kind)) &&
        (!is_quoted || *end == '"')) {
        *v = (pair_value){p, span_between(p + is_quoted, end),
                          slot == SLOT_DOUBLE ? JSON_REAL : kind, false, true};
        return end + is_quoted;
    }
    if (LIKELY(is_quoted)) {
        bool has_escapes;
        if (LIKELY(end = scan_string(p, &has_escapes)))
            *v = (pair_value){p, span_between(p + 1, end - 1), JSON_STRING, has_escapes,
                              slot != SLOT_NONE};
        return end;
    }
    if ((end = scan_scalar(p, &kind))) {
        bool is_text = slot == SLOT_TEXT && kind != JSON_NULL;
        *v = (pair_value){p, span_between(p, end), is_text ? JSON_STRING : kind, false, is_text};
    }
    return end;
}

/* It reads up to 72 bytes, whatever they are. */
ALWAYS_INLINE size_t pair_bucket(const uint8_t *key) {
    const uint64_t odd = 0x9E3779B97F4A7C15;
    size_t len = (size_t)__builtin_ctzll(equal64(key, '"') | (uint64_t)1 << 63);
    uint64_t hash = (load64(key) + len) * odd + load64(key + len / 2 - 4) * (odd >> 7 | 1);
    return (hash ^ hash >> 32 ^ load64(key + len - 8)) * odd >> (64 - PAIR_BUCKET_BITS);
}

ALWAYS_INLINE const uint8_t *match_shape(const pair_shape *shape, const uint8_t *entry,
                                         pair_value *values) {
    if (UNLIKELY(!is_at_text(entry, shape->opening)))
        return NULL;
    const uint8_t *p = entry + shape->opening.len;
    size_t i = 0;
    if (UNLIKELY(shape->fields->slot == SLOT_EMPTY))
        values[i++] = (pair_value){.start = entry};
    for (; i < shape->field_count; i++) {
        const pair_field *f = &shape->fields[i];
        p = scan_pair_value(p, f->slot, &values[i]);
        if (UNLIKELY(!p || values[i].kind == JSON_NULL || !is_at_text(p, f->after)))
            return NULL;
        p += f->after.len;
    }
    return p;
}

/* Checks the entry, around which `depth` containers are open, and sets the reader's `shape` and
 * `values`. Returns where it ends; or NULL if it is not JSON. */
ALWAYS_INLINE const uint8_t *pair_read(pair_reader *r, const uint8_t *entry, int depth) {
    if (LIKELY(r->buckets && depth + PAIR_DEPTH <= MAX_DEPTH)) {
        for (r->shape = r->buckets[pair_bucket(entry + r->key_at)]; r->shape;
             r->shape = r->shape->next) {
            const uint8_t *end = match_shape(r->shape, entry, r->values);
            if (LIKELY(end))
                return end;
        }
    }
    return ISA(pair_read_anew)(r, entry, depth);
}
