#include "schema/merge.h"

#include "base/memory.h"
#include "schema/naming.h"

/* The number of the child with that key, or else `child_count`. */
static size_t find_key(const field *parent, span key, size_t likely) {
    for (size_t i = 0; i < parent->child_count; i++) {
        size_t at = (likely + i) % parent->child_count;
        if (span_equal(field_key(&parent->children[at]), key))
            return at;
    }
    return parent->child_count;
}

/* The child of `into` that a child of `from` fills, or NULL. Keys that differ only in case are one
 * column, unless they stand side by side. */
static field *filled_by(const field *into, const field *from, size_t index) {
    span key = field_key(&from->children[index]);
    size_t found = into->kind == TYPE_STRUCT ? find_key(into, key, index) : index;
    for (size_t i = 0; into->kind == TYPE_STRUCT && i < found && found == into->child_count; i++) {
        span other = field_key(&into->children[i]);
        if (span_equal_fold(other, key) && find_key(from, other, 0) == from->child_count)
            found = i;
    }
    return found < into->child_count ? &into->children[found] : NULL;
}

/* The digits before the point that an integer or a decimal can have; -1 for other types. */
static int whole_digits(const field *f) {
    switch (f->kind) {
    case TYPE_TINYINT:
        return 3;
    case TYPE_SMALLINT:
        return 5;
    case TYPE_INT:
        return 10;
    case TYPE_BIGINT:
        return 19;
    case TYPE_DECIMAL:
        return f->precision - f->scale;
    default:
        return -1;
    }
}

static bool is_integer_or_real(const field *f) {
    return f->kind >= TYPE_TINYINT && f->kind <= TYPE_DOUBLE;
}

static field common_scalar(const field *a, const field *b) {
    const field *wider = type_reads_as(a, b) ? b : type_reads_as(b, a) ? a : NULL;
    if (wider)
        return (field){.kind = wider->kind, .precision = wider->precision, .scale = wider->scale};
    /* An integer that a double has to round is also kept in _extra. */
    if (is_integer_or_real(a) && is_integer_or_real(b))
        return (field){.kind = TYPE_DOUBLE};
    int first = whole_digits(a), second = whole_digits(b);
    uint8_t scale = MAX(a->scale, b->scale);
    int precision = MAX(first, second) + scale;
    if (first >= 0 && second >= 0 && precision <= MAX_DECIMAL_PRECISION)
        return (field){.kind = TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = scale};
    return (field){.kind = TYPE_STRING};
}

static void take_type(field *f, const field *type) {
    f->kind = type->kind;
    f->precision = type->precision;
    f->scale = type->scale;
    f->epoch = type->epoch;
    f->origin = type->origin;
}

void schema_unite(field *into, const field *from) {
    if (from->origin == ORIGIN_UNTYPED)
        return;
    if (into->origin == ORIGIN_UNTYPED)
        take_type(into, from);
    if (!type_is_nested(into->kind) && !type_is_nested(from->kind)) {
        field common = common_scalar(into, from);
        take_type(into, &common);
    }
    for (size_t i = 0; into->kind == from->kind && i < from->child_count; i++) {
        field *has = filled_by(into, from, i);
        if (has)
            schema_unite(has, &from->children[i]);
        else
            field_add_copy(into, &from->children[i]);
    }
}

static bool has_type(const field *f) {
    for (size_t i = f->kind == TYPE_MAP; i < f->child_count; i++)
        if (has_type(&f->children[i]))
            return true;
    return !f->child_count && f->origin != ORIGIN_UNTYPED;
}

static void extend(field *into, const field *from, bool is_root, bool for_table) {
    size_t first_new = into->child_count;
    bool is_struct = into->kind == TYPE_STRUCT;
    for (size_t i = 0; into->kind == from->kind && i < from->child_count; i++) {
        const field *wanted = &from->children[i];
        field *has = filled_by(into, from, i);
        if (for_table && !has_type(wanted))
            continue;
        if (!has) {
            has = field_add(into, is_struct ? NULL : wanted->name, wanted->kind);
            has->precision = wanted->precision;
            has->scale = wanted->scale;
            has->key = is_struct ? text_from_span(field_key(wanted)) : NULL;
            has->key_len = is_struct ? field_key(wanted).len : 0;
        }
        extend(has, wanted, false, for_table);
    }
    if (is_struct && into->child_count > first_new)
        fields_name_by_keys(into, first_new, is_root, for_table);
}

void schema_extend(field *into, const field *from, bool for_table) {
    extend(into, from, true, for_table);
}

bool schema_is_same(const field *a, const field *b) {
    if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
        a->child_count != b->child_count)
        return false;
    for (size_t i = 0; i < a->child_count; i++)
        if (!span_equal(field_key(&a->children[i]), field_key(&b->children[i])) ||
            !schema_is_same(&a->children[i], &b->children[i]))
            return false;
    return true;
}
