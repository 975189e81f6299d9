#include "json/plan.h"

#include "base/memory.h"
#include "json/coerce.h"

/* Spellings beyond the schema's own that are worth remembering, and how long one may be. */
enum { MAX_SPELLINGS = 4096, MAX_SPELLING_BYTES = 256 };
/* Fields and elements inside unwanted values that are worth hints. */
enum { MAX_SKIPPED = 2048 };

static plan_op op_for(const field *type) {
    if (type->origin == ORIGIN_UNTYPED && !type_is_nested(type->kind))
        return OP_COERCE;
    switch (type->kind) {
    case TYPE_STRING:
        return OP_STRING;
    case TYPE_BIGINT:
        return OP_BIGINT;
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT:
        return OP_SMALL_INTEGER;
    case TYPE_DOUBLE:
        return OP_DOUBLE;
    case TYPE_BOOLEAN:
        return OP_BOOLEAN;
    case TYPE_TIMESTAMP:
        return OP_TIMESTAMP;
    case TYPE_STRUCT:
        return OP_STRUCT;
    case TYPE_ARRAY:
        return OP_ARRAY;
    case TYPE_MAP:
        return OP_MAP;
    default:
        return OP_COERCE;
    }
}

static plan_node *new_node(plan *p, column *c, int depth) {
    plan_node *n = allocate_aligned(_Alignof(plan_node), sizeof *n);
    *n = (plan_node){.column = c, .op = c ? op_for(c->type) : OP_UNKNOWN, .depth = (uint8_t)depth};
    /* A hint that is always true stands in for those not learned yet. */
    for (size_t i = 0; i < HINTS; i++)
        n->after[i] = n->first[i] = (plan_hint){.text = "}", .len = 1, .mask = 1};
    *PUSH(p->nodes, p->node_count) = n;
    return n;
}

static span fold(plan *p, span key) {
    uint8_t *to = buf_reserve(&p->scratch, key.len);
    for (size_t i = 0; i < key.len; i++) {
        to[i] = p->serde->is_case_sensitive ? key.ptr[i] : ascii_lower(key.ptr[i]);
        to[i] = p->serde->dots_are_underscores && to[i] == '.' ? '_' : to[i];
    }
    return (span){to, key.len};
}

/* The node's place beside the name: NULL if the name is new. */
static plan_node **entry_for(name_table *names, plan_node ***nodes, span name) {
    size_t count = names->count, number = names_add(names, name);
    return number < count ? &(*nodes)[number] : PUSH(*nodes, count);
}

void plan_bind(plan *p, plan_node *parent, span key, plan_node *child) {
    plan_keys *keys = &parent->keys;
    plan_node **exact = entry_for(&keys->exact, &keys->exact_nodes, key);
    if (!*exact || (*exact)->op == OP_UNKNOWN)
        *exact = child;
    plan_node **folded = entry_for(&keys->folded, &keys->folded_nodes, fold(p, key));
    if (!*folded)
        *folded = child;
}

static plan_node *new_skipped(plan *p, int depth) {
    plan_node *n = new_node(p, NULL, depth);
    n->op = OP_SKIP;
    return n;
}

static bool wants_other_keys(const plan_node *n) {
    return n->op != OP_SKIP && !(n->how && n->how->is_partial);
}

static void follow(plan *p, plan_node *n, const guide *how, reading reads) {
    n->how = how;
    n->reads = reads;
    n->ignores_strays = how->is_partial && reads != READ_ELEMENTS;
    if (reads == READ_PAIRS) {
        n->pairs = NEW(pair_reader);
        n->pairs->learns = true;
    } else if (reads == READ_POSITIONS) {
        n->element = new_skipped(p, n->depth + 1);
    }
}

static void add_absent_fields(plan *p, plan_node *n) {
    for (size_t i = 0; n->how && i < n->how->member_count; i++) {
        const guide *member = &n->how->members[i];
        if (names_find(&n->keys.folded, fold(p, member->key)) == NAME_MISSING)
            plan_bind(p, n, member->key, plan_add_absent(p, member, n->depth + 1));
    }
}

plan_node *plan_add_absent(plan *p, const guide *how, int depth) {
    plan_node *n = new_node(p, NULL, depth);
    if (guide_if_needed(how)) {
        n->op = OP_ABSENT;
        n->column = &p->nowhere;
        follow(p, n, how, how->reads);
        add_absent_fields(p, n);
    }
    return n;
}

static plan_node *add_node(plan *p, column *c, int depth, const guide *how, reading reads);

static void add_fields(plan *p, plan_node *n, size_t count) {
    for (size_t i = 0; i < count; i++) {
        column *c = &n->column->children[i];
        const guide *member = guide_member(n->how, field_key(c->type));
        plan_node *child = add_node(p, c, n->depth + 1, guide_if_needed(member),
                                    member ? member->reads : READ_AS_IS);
        if (member || wants_other_keys(n))
            plan_bind(p, n, field_key(c->type), child);
        /* Each slot takes a byte in every field, but a value only in those that it fills. */
        n->slot_bytes += c->type->kind == TYPE_STRUCT ? child->slot_bytes : 1;
    }
    add_absent_fields(p, n);
}

static bool suits(reading reads, type_kind kind) {
    return (kind == TYPE_STRUCT && reads != READ_ELEMENTS) ||
           (kind == TYPE_ARRAY && reads < READ_PAIRS);
}

static plan_node *add_node(plan *p, column *c, int depth, const guide *how, reading reads) {
    plan_node *n = new_node(p, c, depth);
    if (how && suits(reads, c->type->kind)) {
        follow(p, n, how, reads);
        n->op = reads == READ_PAIRS ? OP_PAIRS : reads == READ_POSITIONS ? OP_POSITIONS : n->op;
    }
    n->max = (uint64_t)integer_max(c->type->kind);
    n->takes_quoted = c->type->origin == ORIGIN_SETTLED && p->rules != SERDE_HIVE;
    n->rules = p->rules;
    if (p->rules == SERDE_HIVE && n->op == OP_TIMESTAMP)
        n->op = OP_COERCE;
    n->slot_bytes = 1 + value_width(c->type->kind);
    if (c->type->kind == TYPE_STRUCT)
        add_fields(p, n, c->type->child_count);
    if (n->op == OP_MAP) {
        n->map_key = plan_add_node(p, &c->children[0], depth + 1);
        n->map_key->takes_quoted = true;
    }
    if (n->op == OP_MAP || n->op == OP_ARRAY)
        n->element =
            add_node(p, &c->children[c->type->child_count - 1], depth + 1, n->how, READ_AS_IS);
    return n;
}

plan_node *plan_add_node(plan *p, column *c, int depth) {
    return add_node(p, c, depth, NULL, READ_AS_IS);
}

void plan_add_skipped_element(plan *p, plan_node *array) {
    if (p->skipped_left) {
        p->skipped_left--;
        array->element = new_skipped(p, array->depth + 1);
    }
}

void plan_init(plan *p, batch *b, size_t columns, const guide *how, const serde_options *serde) {
    *p = (plan){.spellings_left = MAX_SPELLINGS,
                .skipped_left = MAX_SKIPPED,
                .serde = serde,
                .rules = serde->kind};
    p->root = new_node(p, &b->root, 0);
    p->root->how = how;
    p->nowhere.present = &p->nowhere_present;
    add_fields(p, p->root, columns);
    p->rules = SERDE_NONE;
}

void plan_free(plan *p) {
    for (size_t i = 0; i < p->node_count; i++) {
        plan_keys *keys = &p->nodes[i]->keys;
        names_free(&keys->exact);
        names_free(&keys->folded);
        free(keys->exact_nodes);
        free(keys->folded_nodes);
        if (p->nodes[i]->pairs)
            pair_reader_clear(p->nodes[i]->pairs);
        free(p->nodes[i]->pairs);
        free(p->nodes[i]);
    }
    free(p->nodes);
    buf_free(&p->scratch);
}

static plan_node *new_other_key(plan *p, const plan_node *parent) {
    int depth = parent->depth + 1;
    return wants_other_keys(parent) ? new_node(p, NULL, depth) : new_skipped(p, depth);
}

plan_node *plan_find(plan *p, plan_node *parent, span key) {
    plan_keys *keys = &parent->keys;
    size_t number = names_find(&keys->exact, key);
    if (LIKELY(number != NAME_MISSING))
        return keys->exact_nodes[number];

    number = names_find(&keys->folded, fold(p, key));
    plan_node *child = number == NAME_MISSING ? NULL : keys->folded_nodes[number];
    size_t *left = parent->op == OP_SKIP ? &p->skipped_left : &p->spellings_left;
    if (*left && key.len <= MAX_SPELLING_BYTES) {
        --*left;
        child = child ? child : new_other_key(p, parent);
        *entry_for(&keys->exact, &keys->exact_nodes, key) = child;
    }
    if (!child && !keys->overflow)
        keys->overflow = new_other_key(p, parent);
    return child ? child : keys->overflow;
}

void plan_learn(plan_node *parent, plan_hint *hints, span text, plan_node *child) {
    if (text.len > sizeof hints->text)
        return;
    /* Take the first unused hint, so that the usual case is tried first. */
    size_t i = 0;
    while (i < HINTS && hints[i].text[1])
        i++;
    plan_hint *hint = &hints[i < HINTS ? i : parent->hints_added++ % HINTS];
    memcpy(hint->text, text.ptr, sizeof hint->text);
    hint->len = (uint8_t)text.len;
    hint->mask = ((uint64_t)1 << text.len) - 1;
    hint->child = child;
}
