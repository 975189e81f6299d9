/* element.h: what an element of anyone's schema stands for. Each is an array of FIELDS members. */
#pragma once

#include "format/parquet/wire.h"

/* More numbers from parquet.thrift: IS_ is a LogicalType, and AS_ the older ConvertedType. */
enum { REPETITION = 3, REQUIRED = 0, REPEATED = 2 };
enum { IS_STRING = 1, IS_MAP, IS_LIST, IS_ENUM, IS_DATE = 6, IS_INTEGER = 10, IS_JSON = 12 };
enum { AS_TEXT, AS_MAP, AS_PAIRS, AS_LIST, AS_ENUM, AS_DATE = 6, AS_MILLIS = 9, AS_MICROS };
enum { AS_UINT8 = 11, AS_INT8 = 15, AS_INT64 = 18, AS_JSON };

span element_name(const member *element);

/* Whether the element has this annotation, in its new form or its old one. */
bool element_is_marked(const member *element, size_t logical, uint64_t converted);
bool element_is_map(const member *element);

/* Whether it is a repeated group of one field that, by Parquet's rules for older lists, is a struct
 * and not the middle level of a list. DuckDB takes every such group for its field. `parent` is NULL
 * for the root, and `rest` is the schema after the element. */
bool element_is_repeated_struct_of_one(const member *element, const member *parent, wire rest);
