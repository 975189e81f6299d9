/* spec.h: the numbers of the ORC format, and what weir chooses where it leaves a choice. A file's
 * columns are all the fields of its schema, nested or not, in depth-first order from the root. */
#pragma once

#include "base/calendar.h"
#include "schema/field.h"

#define ORC_MAGIC "ORC"

enum { ORC_GROUP_ROWS = 10000, ORC_CHUNK_BYTES = 64 * 1024 };

typedef enum {
    STREAM_PRESENT,
    STREAM_DATA,
    STREAM_LENGTH,
    STREAM_DICTIONARY,
    STREAM_SECONDARY = 5,
    STREAM_ROW_INDEX,
    STREAM_KINDS,
} orc_stream_kind;

/* A timestamp is the kind that Hive, Spark and Trino all read as a `timestamp`: a clock's reading.
 * The clock is UTC's. */
static inline unsigned orc_type_number(type_kind kind) {
    static const type_kind by_number[] = {TYPE_BOOLEAN,  TYPE_TINYINT,
                                          TYPE_SMALLINT, TYPE_INT,
                                          TYPE_BIGINT,   TYPE_FLOAT,
                                          TYPE_DOUBLE,   TYPE_STRING,
                                          TYPE_BINARY,   TYPE_TIMESTAMP,
                                          TYPE_ARRAY,    TYPE_MAP,
                                          TYPE_STRUCT,   TYPE_STRUCT /* a union */,
                                          TYPE_DECIMAL,  TYPE_DATE};
    unsigned number = 0;
    while (by_number[number] != kind)
        number++;
    return number;
}

static inline size_t orc_column_count(const field *f) {
    size_t count = 1;
    for (size_t i = 0; i < f->child_count; i++)
        count += orc_column_count(&f->children[i]);
    return count;
}

/* ORC rounds seconds toward zero once a time has milliseconds, so the last second of 1969 would be
 * read as the first of 1970. It keeps its date and second by losing its fraction. */
static inline int64_t orc_storable_time(int64_t micros) {
    return micros < 0 && micros >= 1000 - MICROS_PER_SECOND ? -MICROS_PER_SECOND : micros;
}
