/* thrift.h: writes Thrift's compact protocol, in which Parquet keeps its metadata. */
#pragma once

#include "format/parquet/varint.h"

typedef enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE = 2,
    THRIFT_BYTE = 3,
    THRIFT_I16 = 4,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
} thrift_type;

/* A struct being written. Its field ids must rise, by no more than 15 at a step. */
typedef struct {
    buf *out;
    int last_id;
} thrift;

static inline thrift thrift_begin(buf *out) {
    return (thrift){.out = out};
}

static inline void thrift_end(thrift *t) {
    buf_add_byte(t->out, 0);
}

static inline void thrift_field(thrift *t, int id, thrift_type type) {
    assert(id > t->last_id && id - t->last_id <= 15);
    buf_add_byte(t->out, (uint8_t)((id - t->last_id) << 4 | (int)type));
    t->last_id = id;
}

/* The items of a list have no field header. Structs among them start with thrift_begin. */
static inline void thrift_item_int(buf *out, uint64_t value) {
    varint_add(out, zigzag((int64_t)value));
}

static inline void thrift_item_binary(buf *out, span bytes) {
    varint_add(out, bytes.len);
    buf_add_span(out, bytes);
}

static inline void thrift_i32(thrift *t, int id, uint64_t value) {
    assert(value <= INT32_MAX);
    thrift_field(t, id, THRIFT_I32);
    thrift_item_int(t->out, value);
}

static inline void thrift_i64(thrift *t, int id, uint64_t value) {
    thrift_field(t, id, THRIFT_I64);
    thrift_item_int(t->out, value);
}

static inline void thrift_bool(thrift *t, int id, bool value) {
    thrift_field(t, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

static inline void thrift_binary(thrift *t, int id, span bytes) {
    thrift_field(t, id, THRIFT_BINARY);
    thrift_item_binary(t->out, bytes);
}

static inline thrift thrift_struct(thrift *t, int id) {
    thrift_field(t, id, THRIFT_STRUCT);
    return thrift_begin(t->out);
}

static inline void thrift_empty_struct(thrift *t, int id) {
    thrift inner = thrift_struct(t, id);
    thrift_end(&inner);
}

static inline void thrift_list(thrift *t, int id, thrift_type item, size_t count) {
    thrift_field(t, id, THRIFT_LIST);
    buf_add_byte(t->out, (uint8_t)(MIN(count, 15) << 4 | item));
    if (count >= 15)
        varint_add(t->out, count);
}
