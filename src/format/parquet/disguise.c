#include "format/parquet/disguise.h"

#include "base/memory.h"
#include "format/parquet/element.h"
#include "format/parquet/spec.h"
#include "format/parquet/thrift.h"
#include "schema/naming.h"

#define ALIAS_MARK '\1'

enum { LONG_LIST = 0xF0 }; /* its length follows */

static parquet_leaf classify(const member *element) {
    member logical = element[LOGICAL], decimal = member_of(logical, IS_DECIMAL);
    member time = member_of(logical, IS_TIME), timestamp = member_of(logical, IS_TIMESTAMP);
    bool is_local = member_of(timestamp, 1).type == THRIFT_FALSE;
    uint64_t scale = number_of(decimal.type ? member_of(decimal, 1) : element[SCALE]);
    uint64_t precision = number_of(decimal.type ? member_of(decimal, 2) : element[PRECISION]);
    if ((decimal.type || number_of(element[CONVERTED]) == CONVERTED_DECIMAL) &&
        precision > MAX_DECIMAL_PRECISION)
        return (parquet_leaf){LEAF_WIDE_DECIMAL, (unsigned)MIN(scale, MAX_WIDE_DIGITS + 1)};
    if (member_of(member_of(timestamp, 2), UNIT_NANOS).type)
        return (parquet_leaf){is_local ? LEAF_LOCAL_NANOS : LEAF_NANOS, 0};
    return (parquet_leaf){number_of(element[TYPE]) == PHYSICAL_INT96       ? LEAF_INT96
                          : member_of(member_of(time, 2), UNIT_NANOS).type ? LEAF_DAY_NANOS
                          : member_of(logical, IS_NULL).type               ? LEAF_NULL
                          : is_local                                       ? LEAF_LOCAL_TIME
                                                                           : LEAF_PLAIN,
                          0};
}

static void disguise_leaf(disguise *d, member *element) {
    parquet_leaf leaf = *PUSH(d->leaves, d->leaf_count) = classify(element);
    bool is_shape = member_of(element[LOGICAL], IS_GEOMETRY).type ||
                    member_of(element[LOGICAL], IS_GEOGRAPHY).type;
    if (leaf.kind < LEAF_NANOS && !is_shape)
        return;
    d->differs = true;
    element[CONVERTED].type = element[SCALE].type = element[PRECISION].type = 0;
    element[LOGICAL].type = 0;
    if (leaf.kind == LEAF_INT96) {
        static const uint8_t fixed = 2 * PHYSICAL_FIXED, twelve = 2 * 12;
        element[TYPE] = (member){THRIFT_I32, {&fixed, 1}};
        element[LENGTH] = (member){THRIFT_I32, {&twelve, 1}};
    }
}

static void add_element(disguise *d, const member *element, name_table *taken) {
    span name = element_name(element);
    size_t known = taken->count;
    bool needs_alias = names_add_folded(taken, name) < known || !name.len ||
                       *name.ptr == ALIAS_MARK || memchr(name.ptr, 0, name.len);
    thrift out = thrift_begin(&d->footer);
    for (int id = TYPE; id < FIELDS; id++) {
        if (id == NAME && needs_alias) {
            char *alias = text_format("%c%zu", ALIAS_MARK, d->name_count);
            thrift_binary(&out, id, span_of(alias));
            free(alias);
            *PUSH(d->names, d->name_count) = name;
            d->differs = true;
        } else if (element[id].type) {
            thrift_field(&out, id, (thrift_type)element[id].type);
            buf_add_span(&d->footer, element[id].bytes);
        }
    }
    thrift_end(&out);
    d->element_count++;
}

/* A required group adds no level, so the pages are good as they are. */
static void add_struct_of_one(disguise *d) {
    thrift out = thrift_begin(&d->footer);
    thrift_i32(&out, REPETITION, REQUIRED);
    thrift_binary(&out, NAME, SPAN("element"));
    thrift_i32(&out, CHILDREN, 1);
    thrift_end(&out);
    d->element_count++;
    d->differs = true;
}

/* Takes an element of the schema with all that lies under it. */
static bool copy_tree(disguise *d, wire *w, const member *parent, name_table *taken, int depth,
                      error *err) {
    member element[FIELDS] = {0};
    take_struct(w, element, FIELDS);
    uint64_t children = number_of(element[CHILDREN]);
    if (member_of(element[LOGICAL], IS_VARIANT).type)
        return fail(err, ERR_INPUT, "it has a VARIANT column: export that as JSON text");
    /* An array or a map takes two levels. */
    if (depth > 2 * MAX_DEPTH)
        return fail(err, ERR_INPUT, "its columns are nested over %d levels deep", MAX_DEPTH);
    if (!children && element[TYPE].type)
        disguise_leaf(d, element);
    add_element(d, element, taken);
    if (element_is_repeated_struct_of_one(element, parent, *w))
        add_struct_of_one(d);
    name_table names = {0};
    bool ok = true;
    for (; ok && children && !w->is_broken; children--)
        ok = copy_tree(d, w, element, &names, depth + 1, err);
    names_free(&names);
    return ok;
}

bool disguise_make(span footer, disguise *out, error *err) {
    *out = (disguise){0};
    member file[FILE_ROWS + 1] = {0};
    wire whole = wire_over(footer);
    take_struct(&whole, file, COUNT(file));
    wire schema = wire_over(file[FILE_SCHEMA].bytes);
    int item;
    take_list_header(&schema, &item);
    if (whole.is_broken || schema.is_broken || item != THRIFT_STRUCT)
        return fail(err, ERR_INPUT, "its footer is damaged");
    out->rows = number_of(file[FILE_ROWS]);
    out->schema = file[FILE_SCHEMA].bytes;
    name_table root = {0};
    bool ok = copy_tree(out, &schema, NULL, &root, 0, err);
    names_free(&root);
    /* The list's header goes before the elements, and has their number. */
    buf elements = out->footer;
    out->footer = (buf){0};
    buf_add_span(&out->footer, span_between(footer.ptr, out->schema.ptr));
    buf_add_byte(&out->footer, LONG_LIST | THRIFT_STRUCT);
    varint_add(&out->footer, out->element_count);
    buf_add_span(&out->footer, buf_span(&elements));
    buf_free(&elements);
    buf_add_span(&out->footer, span_between(schema.end, whole.end));
    return ok && ((!schema.is_broken && schema.p == schema.end) ||
                  fail(err, ERR_INPUT, "its footer is damaged"));
}

void disguise_free(disguise *d) {
    buf_free(&d->footer);
    free(d->leaves);
    free(d->names);
    *d = (disguise){0};
}

span disguise_real_name(const disguise *d, const char *name) {
    size_t number = *name == ALIAS_MARK ? strtoul(name + 1, NULL, 10) : SIZE_MAX;
    return number < d->name_count ? d->names[number] : span_of(name);
}
