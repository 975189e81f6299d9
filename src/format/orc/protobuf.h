/* protobuf.h: as much of Protocol Buffers as ORC's metadata needs. */
#pragma once

#include "format/parquet/varint.h"

enum { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES };

static inline void proto_number(buf *out, unsigned id, uint64_t value) {
    varint_add(out, id << 3 | WIRE_VARINT);
    varint_add(out, value);
}

static inline void proto_double(buf *out, unsigned id, double value) {
    varint_add(out, id << 3 | WIRE_FIXED64);
    buf_add(out, &value, sizeof value);
}

static inline void proto_bytes(buf *out, unsigned id, span bytes) {
    varint_add(out, id << 3 | WIRE_BYTES);
    varint_add(out, bytes.len);
    buf_add_span(out, bytes);
}

/* What is appended between these two is one field: a message, text or packed numbers. */
static inline size_t proto_begin(buf *out, unsigned id) {
    varint_add(out, id << 3 | WIRE_BYTES);
    return out->len;
}

static inline void proto_end(buf *out, size_t start) {
    uint8_t head[VARINT_MAX];
    size_t len = out->len - start, head_len = (size_t)(varint_put(head, len) - head);
    buf_reserve(out, head_len);
    memmove(out->ptr + start + head_len, out->ptr + start, len);
    memcpy(out->ptr + start, head, head_len);
    out->len += head_len;
}

typedef struct {
    unsigned id;
    uint64_t number;
    span bytes;
} proto_field;

/* Takes a message's first field; false if there is none. Only for what this process wrote. */
static inline bool proto_next(span *message, proto_field *out) {
    if (!message->len)
        return false;
    const uint8_t *at = message->ptr;
    uint64_t tag = varint_take(&at), wire = tag & 7;
    assert(wire == WIRE_VARINT || wire == WIRE_BYTES);
    *out = (proto_field){(unsigned)(tag >> 3), varint_take(&at)};
    out->bytes = (span){at, wire == WIRE_BYTES ? out->number : 0};
    *message = span_between(at + out->bytes.len, message->ptr + message->len);
    return true;
}

/* The first field of that id; zeroed if there is none. */
static inline proto_field proto_find(span message, unsigned id) {
    for (proto_field f; proto_next(&message, &f);)
        if (f.id == id)
            return f;
    return (proto_field){0};
}
