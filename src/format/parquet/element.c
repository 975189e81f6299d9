#include "format/parquet/element.h"

span element_name(const member *element) {
    wire w = wire_over(element[NAME].bytes);
    return take_bytes(&w, take_varint(&w));
}

bool element_is_marked(const member *element, size_t logical, uint64_t converted) {
    return member_of(element[LOGICAL], logical).type ||
           (element[CONVERTED].type && number_of(element[CONVERTED]) == converted);
}

bool element_is_map(const member *element) {
    return element_is_marked(element, IS_MAP, AS_MAP) ||
           element_is_marked(element, IS_MAP, AS_PAIRS);
}

/* As Avro's and Thrift's writers name the items of a list. */
static bool has_name_of_item(span name, span list) {
    return span_equal(name, SPAN("array")) ||
           (span_starts_with(name, list) &&
            span_equal((span){name.ptr + list.len, name.len - list.len}, SPAN("_tuple")));
}

bool element_is_repeated_struct_of_one(const member *element, const member *parent, wire rest) {
    if (!parent || number_of(element[REPETITION]) != REPEATED ||
        number_of(element[CHILDREN]) != 1 || element_is_marked(element, IS_LIST, AS_LIST) ||
        element_is_map(element) || element_is_map(parent))
        return false;
    member child[REPETITION + 1] = {0};
    take_struct(&rest, child, COUNT(child));
    return !element_is_marked(parent, IS_LIST, AS_LIST) ||
           number_of(child[REPETITION]) == REPEATED ||
           has_name_of_item(element_name(element), element_name(parent));
}
