#include "column/gather.h"

#include "base/memory.h"

void gatherer_init(gatherer *g, column *to, const field *type) {
    *g = (gatherer){.to = to};
    *to = (column){
        .type = type, .present = allocate_zeroed(PADDING, 1), .values = buf_reserve(&g->values, 0)};
    if (!type->child_count)
        return;
    g->children = NEW_ARRAY(gatherer, type->child_count);
    to->children = NEW_ARRAY(column, type->child_count);
    for (size_t i = 0; i < type->child_count; i++)
        gatherer_init(&g->children[i], &to->children[i], &type->children[i]);
}

void gatherer_free(gatherer *g) {
    for (size_t i = 0; i < g->to->type->child_count; i++)
        gatherer_free(&g->children[i]);
    free(g->children);
    free(g->to->children);
    free(g->to->present);
    buf_free(&g->values);
    buf_free(&g->element_slots);
    buf_free(&g->ranks);
}

void gatherer_restart(gatherer *g) {
    g->ranks.len = g->next_slot = g->next_value = 0;
    for (size_t i = 0; i < g->to->type->child_count; i++)
        gatherer_restart(&g->children[i]);
}

static bool is_all_null(const column *c) {
    return c->type->kind != TYPE_STRUCT && !c->count;
}

/* Gives the result `slots`. If `is_written`, the caller fills their `present`; else they are NULL,
 * which costs nothing for a column that stays so. */
static uint8_t *start_result(gatherer *g, size_t slots, bool is_written) {
    column *to = g->to;
    size_t used = is_written ? slots : 0;
    if (slots > g->present_room) {
        free(to->present);
        g->present_room = MAX(slots, 2 * g->present_room);
        to->present = allocate_zeroed(g->present_room + PADDING, 1);
    } else if (used < g->present_used) {
        memset(to->present + used, 0, g->present_used - used);
    }
    g->present_used = used;
    to->slots = slots;
    to->count = to->capacity = 0;
    to->values = g->values.ptr;
    return to->present;
}

static void *own_values(gatherer *g, size_t bytes) {
    return g->to->values = buf_reserve(&g->values, bytes);
}

static const uint32_t *ranks_of(gatherer *g, const column *from) {
    if (!g->ranks.len) {
        uint32_t *ranks = (void *)buf_reserve(&g->ranks, from->slots * sizeof *ranks), rank = 0;
        const uint8_t *present = from->present;
        for (size_t slot = 0, slots = from->slots; slot < slots; rank += present[slot++])
            ranks[slot] = rank;
        g->ranks.len = from->slots * sizeof *ranks;
    }
    return (const void *)g->ranks.ptr;
}

/* Where the elements of an array's or map's value of that number start. */
static uint32_t elements_before(const column *c, size_t value) {
    return value ? ((const uint32_t *)c->values)[value - 1] : 0;
}

void gather_presence(gatherer *g, const column *from, const uint32_t *slots, size_t count) {
    uint8_t *restrict to = start_result(g, count, true);
    const uint8_t *present = from->present;
    if (from->slots <= count && !memchr(present, 0, from->slots))
        memset(to, 1, count);
    else
        for (size_t i = 0; i < count; i++)
            to[i] = present[slots[i]];
}

ALWAYS_INLINE size_t gather_values(gatherer *g, const column *from, const uint32_t *slots,
                                   size_t count, size_t width) {
    uint8_t *restrict to_present = start_result(g, count, true);
    uint8_t *restrict to = own_values(g, count * width);
    const uint8_t *present = from->present, *values = from->values;
    if (from->count == from->slots) {
        memset(to_present, 1, count);
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * width, values + slots[i] * width, width);
        return count;
    }
    const uint32_t *ranks = ranks_of(g, from);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(to + kept * width, values + ranks[slots[i]] * width, width);
        kept += to_present[i] = present[slots[i]];
    }
    return kept;
}

static size_t gather_scalars(gatherer *g, const column *from, const uint32_t *slots, size_t count) {
    switch (value_width(from->type->kind)) {
    case 1:
        return gather_values(g, from, slots, count, 1);
    case 4:
        return gather_values(g, from, slots, count, 4);
    case 8:
        return gather_values(g, from, slots, count, 8);
    default:
        return gather_values(g, from, slots, count, 16);
    }
}

/* Lists the slots of their elements in `element_slots`. */
static size_t gather_lists(gatherer *g, const column *from, const uint32_t *slots, size_t count) {
    gather_presence(g, from, slots, count);
    const uint32_t *ranks = ranks_of(g, from);
    uint32_t *ends = own_values(g, count * sizeof *ends);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!g->to->present[i])
            continue;
        uint32_t first = elements_before(from, ranks[slots[i]]);
        uint32_t len = elements_before(from, ranks[slots[i]] + (size_t)1) - first;
        uint32_t *listed = (void *)buf_reserve(&g->element_slots, len * sizeof *listed);
        for (uint32_t k = 0; k < len; k++)
            listed[k] = first + k;
        g->element_slots.len += len * sizeof *listed;
        ends[kept++] = (uint32_t)(g->element_slots.len / sizeof *listed);
    }
    return kept;
}

void gather_slots(gatherer *g, const column *from, const uint32_t *slots, size_t count) {
    type_kind kind = from->type->kind;
    column *to = g->to;
    g->element_slots.len = 0;
    if (is_all_null(from))
        start_result(g, count, false);
    else if (kind == TYPE_STRUCT)
        gather_presence(g, from, slots, count);
    else
        to->capacity = to->count =
            (type_is_nested(kind) ? gather_lists : gather_scalars)(g, from, slots, count);
    for (size_t i = 0; i < from->type->child_count; i++)
        if (kind == TYPE_STRUCT)
            gather_slots(&g->children[i], &from->children[i], slots, count);
        else
            gather_slots(&g->children[i], &from->children[i], (const void *)g->element_slots.ptr,
                         column_elements(to));
}

/* Returns how many of the result's slots are present. */
static size_t next_presence(gatherer *g, const column *from, const uint8_t *takes, size_t count) {
    uint8_t *restrict to = start_result(g, count, true);
    const uint8_t *next = from->present + g->next_slot;
    if (takes) {
        for (size_t i = 0; i < count; next += takes[i++])
            to[i] = *next & takes[i];
    } else {
        memcpy(to, next, count);
        next += count;
    }
    g->next_slot = (size_t)(next - from->present);
    uint32_t present = 0;
    for (size_t i = 0; i < count; i++)
        present += to[i];
    return present;
}

static void next_values(gatherer *g, const column *from, size_t count) {
    column *to = g->to;
    uint32_t base = type_is_nested(from->type->kind) ? elements_before(from, g->next_value) : 0;
    to->values = (uint8_t *)from->values + g->next_value * value_width(from->type->kind);
    to->capacity = to->count = count;
    g->next_value += count;
    if (!base)
        return;
    const uint32_t *from_ends = to->values;
    uint32_t *ends = own_values(g, count * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[i] = from_ends[i] - base;
}

void gather_next(gatherer *g, const column *from, const uint8_t *takes, size_t count) {
    bool is_struct = from->type->kind == TYPE_STRUCT;
    if (is_all_null(from))
        start_result(g, count, false);
    else if (is_struct)
        next_presence(g, from, takes, count);
    else
        next_values(g, from, next_presence(g, from, takes, count));
    for (size_t i = 0; i < from->type->child_count; i++)
        gather_next(&g->children[i], &from->children[i], is_struct ? takes : NULL,
                    is_struct ? count : column_elements(g->to));
}

static void weigh_lists(const column *c, size_t *weights) {
    size_t *inner = NEW_ARRAY(size_t, column_elements(c) + 1), each = 0;
    for (size_t i = 0; i < c->type->child_count; i++)
        each += column_weigh(&c->children[i], inner);
    for (size_t slot = 0, value = 0, element = 0; slot < c->slots; slot++) {
        value += c->present[slot];
        for (size_t end = elements_before(c, value); element < end; element++)
            weights[slot] += each + inner[element];
    }
    free(inner);
}

static void weigh_texts(const column *c, size_t *restrict weights) {
    const span *text = c->values;
    const uint8_t *present = c->present;
    for (size_t slot = 0, slots = c->slots; slot < slots; text += present[slot++])
        weights[slot] += text->len * present[slot];
}

size_t column_weigh(const column *c, size_t *weights) {
    type_kind kind = c->type->kind;
    if (is_all_null(c))
        return 1;
    size_t each = 1 + value_width(kind);
    if (kind == TYPE_STRUCT)
        for (size_t i = 0; i < c->type->child_count; i++)
            each += column_weigh(&c->children[i], weights);
    else if (type_is_nested(kind))
        weigh_lists(c, weights);
    else if (kind == TYPE_STRING || kind == TYPE_BINARY)
        weigh_texts(c, weights);
    return each;
}
