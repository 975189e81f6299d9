#include "format/parquet/disguise.h"

#include "base/memory.h"
#include "format/parquet/spec.h"
#include "format/parquet/thrift.h"
#include "schema/naming.h"

#define ALIAS_MARK '\1'

/* Numbers from Parquet's parquet.thrift, and from Thrift's compact protocol. */
enum { FILE_SCHEMA = 2, FILE_ROWS };
enum { TYPE = 1, LENGTH, NAME = 4, CHILDREN, CONVERTED, SCALE, PRECISION, LOGICAL = 10, FIELDS };
enum { IS_DECIMAL = 5, IS_TIME = 7, IS_TIMESTAMP, IS_NULL = 11, IS_VARIANT = 16, IS_GEOMETRY };
enum { IS_GEOGRAPHY = 18, UNIT_NANOS = 3, PHYSICAL_INT96 = 3, CONVERTED_DECIMAL = 5 };
enum { WIRE_DOUBLE = 7, WIRE_SET = 10, MAX_NESTING = 16 };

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

static wire wire_over(span bytes) {
    return (wire){bytes.ptr, bytes.len ? bytes.ptr + bytes.len : bytes.ptr, false};
}

static span take_bytes(wire *w, uint64_t len) {
    w->is_broken |= len > (uint64_t)(w->end - w->p);
    if (w->is_broken)
        return SPAN("");
    w->p += len;
    return (span){w->p - len, len};
}

static uint8_t take_byte(wire *w) {
    return *take_bytes(w, 1).ptr;
}

static uint64_t take_varint(wire *w) {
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

static uint64_t take_list_header(wire *w, int *item) {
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

/* Takes a struct, and sets those of `members` whose ids are below `count`. */
static void take_struct(wire *w, member *members, size_t count) {
    uint64_t id = 0;
    for (int type; (type = take_header(w, &id));) {
        const uint8_t *start = w->p;
        pass_value(w, type, 0);
        if (id < count)
            members[id] = (member){type, span_between(start, w->p)};
    }
}

static member member_of(member parent, size_t id) {
    member members[IS_GEOGRAPHY + 1] = {0};
    wire w = wire_over(parent.bytes);
    if (parent.type == THRIFT_STRUCT)
        take_struct(&w, members, COUNT(members));
    return members[id];
}

/* For numbers that are not negative. */
static uint64_t number_of(member m) {
    wire w = wire_over(m.bytes);
    return take_varint(&w) / 2;
}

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
    wire w = wire_over(element[NAME].bytes);
    span name = take_bytes(&w, take_varint(&w));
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
}

/* Takes an element of the schema with all that lies under it. */
static bool copy_tree(disguise *d, wire *w, name_table *taken, int depth, error *err) {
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
    name_table names = {0};
    bool ok = true;
    for (; ok && children && !w->is_broken; children--)
        ok = copy_tree(d, w, &names, depth + 1, err);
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
    buf_add_span(&out->footer, span_between(footer.ptr, schema.p));
    name_table root = {0};
    bool ok = copy_tree(out, &schema, &root, 0, err);
    names_free(&root);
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
