#include "format/parquet/wire.h"

#include "format/parquet/thrift.h"

enum { WIRE_DOUBLE = 7, WIRE_SET = 10, MAX_NESTING = 16 };

wire wire_over(span bytes) {
    return (wire){bytes.ptr, bytes.len ? bytes.ptr + bytes.len : bytes.ptr, false};
}

span take_bytes(wire *w, uint64_t len) {
    w->is_broken |= len > (uint64_t)(w->end - w->p);
    if (w->is_broken)
        return SPAN("");
    w->p += len;
    return (span){w->p - len, len};
}

static uint8_t take_byte(wire *w) {
    return *take_bytes(w, 1).ptr;
}

uint64_t take_varint(wire *w) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = take_byte(w);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    w->is_broken = true;
    return 0;
}

/* Returns the next field's type, or 0 at the struct's end. `*id` is that of the last one. */
static int take_header(wire *w, uint64_t *id) {
    uint8_t byte = take_byte(w);
    if (byte)
        *id = byte >> 4 ? *id + (byte >> 4) : take_varint(w) / 2;
    return byte & 15;
}

uint64_t take_list_header(wire *w, int *item) {
    uint8_t byte = take_byte(w);
    *item = byte & 15;
    return byte >> 4 == 15 ? take_varint(w) : byte >> 4;
}

static void pass_value(wire *w, int type, int depth) {
    uint64_t id = 0;
    int inner;
    if (type == THRIFT_BYTE || type == WIRE_DOUBLE) {
        take_bytes(w, type == THRIFT_BYTE ? 1 : 8);
    } else if (type >= THRIFT_I16 && type <= THRIFT_I64) {
        take_varint(w);
    } else if (type == THRIFT_BINARY) {
        take_bytes(w, take_varint(w));
    } else if ((type == THRIFT_LIST || type == WIRE_SET) && depth < MAX_NESTING) {
        for (uint64_t left = take_list_header(w, &inner); left && !w->is_broken; left--)
            pass_value(w, MAX(inner, THRIFT_BYTE), depth + 1);
    } else if (type == THRIFT_STRUCT && depth < MAX_NESTING) {
        while ((inner = take_header(w, &id)))
            pass_value(w, inner, depth + 1);
    } else if (type > THRIFT_FALSE) {
        w->is_broken = true;
    }
}

void take_struct(wire *w, member *members, size_t count) {
    uint64_t id = 0;
    for (int type; (type = take_header(w, &id));) {
        const uint8_t *start = w->p;
        pass_value(w, type, 0);
        if (id < count)
            members[id] = (member){type, span_between(start, w->p)};
    }
}

member member_of(member parent, size_t id) {
    member members[IS_GEOGRAPHY + 1] = {0};
    wire w = wire_over(parent.bytes);
    if (parent.type == THRIFT_STRUCT)
        take_struct(&w, members, COUNT(members));
    return members[id];
}

uint64_t number_of(member m) {
    wire w = wire_over(m.bytes);
    return take_varint(&w) / 2;
}
