#include "table/delimited_value.h"

#include "base/names.h"
#include "base/trim.h"
#include "json/coerce.h"

span delimited_take(const table_storage *rules, span *rest, size_t level) {
    const uint8_t *p = rest->ptr, *end = p + rest->len, separator = rules->separators[level];
    if (rules->escape == NO_BYTE)
        p = memchr(p, separator, rest->len);
    while (p && p < end && *p != separator)
        p += 1 + (*p == rules->escape);
    bool is_last = !p || p >= end;
    span taken = span_between(rest->ptr, is_last ? end : p);
    *rest = is_last ? (span){0} : span_between(p + 1, end);
    return taken;
}

static span unescaped(const table_storage *rules, span cell, arena *text) {
    if (rules->escape == NO_BYTE || !memchr(cell.ptr, rules->escape, cell.len))
        return cell;
    uint8_t *out = arena_reserve(text, cell.len);
    size_t len = 0;
    for (size_t i = 0; i < cell.len; i++) {
        i += cell.ptr[i] == rules->escape && i + 1 < cell.len;
        out[len++] = cell.ptr[i];
    }
    return arena_commit(text, len);
}

static bool store_scalar(const table_storage *rules, column *c, size_t slot, span cell,
                         arena *text) {
    type_kind kind = c->type->kind;
    if (kind != TYPE_STRING)
        cell = span_trim(cell);
    json_value value = {JSON_STRING, cell};
    bool is_hives =
        kind == TYPE_DECIMAL || (kind == TYPE_TIMESTAMP && rules->serde.time_pattern_count);
    if ((is_hives && serde_coerce(&rules->serde, c, slot, value, text)) ||
        coerce_value(c, slot, value, NULL, text) != FIT_NONE)
        return true;
    if (kind == TYPE_BINARY) /* it was not base64 */
        COLUMN_PUT(c, slot, span, cell);
    return kind == TYPE_BINARY || !cell.len;
}

static void store_array(const table_storage *rules, column *c, size_t slot, span rest, size_t level,
                        arena *text) {
    size_t end = column_elements(c);
    for (bool has_any = rest.len; has_any && rest.ptr; end++) {
        column_reserve(c->children, end + 1);
        delimited_store(rules, c->children, end, delimited_take(rules, &rest, level), level + 1,
                        text);
    }
    COLUMN_PUT(c, slot, uint32_t, (uint32_t)end);
}

/* Of entries with one key the first counts, and one without a key does not. */
static void store_map(const table_storage *rules, column *c, size_t slot, span rest, size_t level,
                      arena *text) {
    column *keys = &c->children[0], *values = &c->children[1];
    size_t end = column_elements(c);
    name_table seen = {0};
    for (bool has_any = rest.len; has_any && rest.ptr;) {
        span value = delimited_take(rules, &rest, level);
        span key = delimited_take(rules, &value, level + 1);
        size_t known = seen.count;
        if (names_add(&seen, key) < known)
            continue;
        column_reserve(keys, end + 1);
        column_reserve(values, end + 1);
        delimited_store(rules, keys, end, key, level + 2, text);
        if (keys->present[end] && value.ptr)
            delimited_store(rules, values, end, value, level + 2, text);
        end += keys->present[end];
    }
    names_free(&seen);
    COLUMN_PUT(c, slot, uint32_t, (uint32_t)end);
}

void delimited_store(const table_storage *rules, column *c, size_t slot, span cell, size_t level,
                     arena *text) {
    type_kind kind = c->type->kind;
    int128 whole;
    if (span_equal(cell, span_of(rules->null_text)))
        return;
    if (kind == TYPE_ARRAY || kind == TYPE_MAP) {
        (kind == TYPE_ARRAY ? store_array : store_map)(rules, c, slot, cell, level, text);
    } else if (kind == TYPE_STRUCT) {
        c->present[slot] = 1;
        for (size_t i = 0; cell.ptr && i < c->type->child_count; i++)
            delimited_store(rules, &c->children[i], slot, delimited_take(rules, &cell, level),
                            level + 1, text);
    } else if (!store_scalar(rules, c, slot, unescaped(rules, cell, text), text) &&
               kind >= TYPE_TINYINT && kind <= TYPE_BIGINT &&
               number_to_scaled(cell, 0, &whole) != FIT_NONE) {
        store_integer(c, slot, whole); /* Hive cuts a fraction off */
    }
}

bool csv_store(const table_storage *rules, column *c, size_t slot, span cell, arena *text) {
    int128 days;
    if (c->type->kind != TYPE_DATE || cell.len > 6 ||
        number_to_scaled(cell, 0, &days) != FIT_EXACT || days != (int32_t)days)
        return store_scalar(rules, c, slot, cell, text);
    COLUMN_PUT(c, slot, int32_t, (int32_t)days);
    return true;
}
