/* wire.h: reads the Thrift in anyone's footer, for this folder alone. */
#pragma once

#include "base/span.h"

/* Numbers from Parquet's parquet.thrift. */
enum { FILE_SCHEMA = 2, FILE_ROWS };
enum { TYPE = 1, LENGTH, NAME = 4, CHILDREN, CONVERTED, SCALE, PRECISION, LOGICAL = 10, FIELDS };
enum { IS_DECIMAL = 5, IS_TIME = 7, IS_TIMESTAMP, IS_NULL = 11, IS_VARIANT = 16, IS_GEOMETRY };
enum { IS_GEOGRAPHY = 18, UNIT_NANOS = 3, PHYSICAL_INT96 = 3, CONVERTED_DECIMAL = 5 };

/* Once it is broken, it reads only zeros. */
typedef struct {
    const uint8_t *p, *end;
    bool is_broken;
} wire;

/* A field of a struct; `type` is 0 for one that is not there. */
typedef struct {
    int type;
    span bytes;
} member;

wire wire_over(span bytes);
span take_bytes(wire *w, uint64_t len);
uint64_t take_varint(wire *w);
uint64_t take_list_header(wire *w, int *item);

/* Takes a struct, and sets those of `members` whose ids are below `count`. */
void take_struct(wire *w, member *members, size_t count);
member member_of(member parent, size_t id);

/* For numbers that are not negative. */
uint64_t number_of(member m);
