#include "convert/router.h"

#include <stdio.h>

#include "base/calendar.h"
#include "base/memory.h"

enum { MAX_KEYS = MAX_PARTITION_RULES + 1 };

/* A key column's place in the current row. */
typedef struct {
    const column *column;
    size_t next;  /* among its dense values */
    span bytes;   /* that tell this row's value from others; empty for NULL */
    int64_t hour; /* of a time key: the local hour that starts its month, day or hour */
    time_unit unit;
} key_cursor;

static int64_t first_hour(const router *r, int64_t utc, time_unit unit) {
    int64_t hour = floor_divide(zone_to_local(r->timezone, utc), MICROS_PER_HOUR);
    if (unit == UNIT_HOUR)
        return hour;
    int64_t day = floor_divide(hour, 24);
    return 24 * (unit == UNIT_DAY ? day : day - date_from_days(day).day + 1);
}

ALWAYS_INLINE void step(const router *r, key_cursor *k, size_t row) {
    const column *c = k->column;
    type_kind kind = c->type->kind;
    if (!c->present[row]) {
        k->bytes = (span){0};
    } else if (k->unit) {
        k->hour = first_hour(r, ((const int64_t *)c->values)[k->next++], k->unit);
        k->bytes = (span){(const uint8_t *)&k->hour, sizeof k->hour};
    } else if (kind == TYPE_STRING) {
        k->bytes = ((const span *)c->values)[k->next++];
    } else {
        size_t width = value_width(kind);
        k->bytes = (span){(const uint8_t *)c->values + k->next++ * width, width};
    }
}

static void add_time_folders(router *r, const key_cursor *k) {
    int64_t day = floor_divide(k->hour, 24);
    civil_date date = date_from_days(day);
    const int parts[] = {date.year, date.month, date.day, (int)(k->hour - day * 24)};
    for (size_t i = 0; i < COUNT(parts) && i <= k->unit; i++) {
        char digits[16];
        snprintf(digits, sizeof digits, "%0*d", i ? 2 : 4, parts[i]);
        hive_add_folder(&r->folders, time_folder_names[i],
                        k->bytes.ptr ? span_of(digits) : k->bytes);
    }
}

static span key_text(router *r, const key_cursor *k) {
    const field *type = k->column->type;
    if (!k->bytes.ptr || type->kind == TYPE_STRING)
        return k->bytes;
    r->text.len = 0;
    hive_add_value(type, k->bytes.ptr, &r->text);
    return buf_span(&r->text);
}

static NOINLINE bool add_partition(router *r, const key_cursor *keys, size_t key_count,
                                   error *err) {
    r->folders.len = 0;
    for (const key_cursor *k = keys; k < keys + key_count; k++) {
        if (k->unit)
            add_time_folders(r, k);
        else
            hive_add_folder(&r->folders, k->column->type->name, key_text(r, k));
    }
    size_t count = r->seen.count - 1;
    return file_set_partition(r->files, buf_span(&r->folders), PUSH(r->partitions, count), err);
}

bool router_route(router *r, const batch *b, const int64_t *arrivals, const uint32_t **partitions,
                  error *err) {
    size_t key_count = r->layout->key_count;
    key_cursor keys[MAX_KEYS] = {0};
    for (size_t i = 0; i < key_count; i++)
        keys[i] = (key_cursor){&b->root.children[r->layout->files.child_count + i],
                               .unit = r->layout->keys[i].unit};
    uint32_t *routes = (uint32_t *)buf_reserve(&r->routes, b->rows * sizeof *routes);
    for (size_t row = 0; row < b->rows; row++) {
        r->key.len = 0;
        for (size_t i = 0; i < key_count; i++) {
            step(r, &keys[i], row);
            if (key_count > 1) {
                /* A value that can name a folder is under 256 bytes long. */
                buf_add_byte(&r->key, (uint8_t)keys[i].bytes.len);
                buf_add_span(&r->key, keys[i].bytes);
            }
        }
        size_t known = r->seen.count;
        size_t number = names_add(&r->seen, key_count > 1 ? buf_span(&r->key) : keys[0].bytes);
        if (UNLIKELY(number == known) && !add_partition(r, keys, key_count, err))
            return false;
        routes[row] = r->partitions[number];
        /* A thread takes its tasks in order, so its first row of a partition is its oldest. */
        if (UNLIKELY(number == known) && arrivals)
            file_set_note_arrival(r->files, routes[row], arrivals[row]);
    }
    *partitions = routes;
    return true;
}

void router_free(router *r) {
    names_free(&r->seen);
    free(r->partitions);
    buf_free(&r->routes);
    buf_free(&r->key);
    buf_free(&r->folders);
    buf_free(&r->text);
}
