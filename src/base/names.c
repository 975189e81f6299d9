#include "base/names.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

/* A slot is the hash in the high half and the name's number plus one in the low half. */
static uint64_t *find_slot(const name_table *t, span name, uint32_t hash) {
    for (size_t i = hash;; i++) {
        uint64_t *slot = &t->slots[i & (t->slot_count - 1)];
        if (!*slot || (*slot >> 32 == hash && span_equal(t->names[(uint32_t)*slot - 1], name)))
            return slot;
    }
}

static uint32_t hash_of(span name) {
    return name.len ? (uint32_t)XXH3_64bits(name.ptr, name.len) : 0;
}

static void grow(name_table *t) {
    size_t slot_count = MAX(t->slot_count * 2, 16);
    uint64_t *slots = NEW_ARRAY(uint64_t, slot_count);
    for (size_t from = 0; from < t->slot_count; from++) {
        if (!t->slots[from])
            continue;
        size_t to = t->slots[from] >> 32;
        while (slots[to & (slot_count - 1)])
            to++;
        slots[to & (slot_count - 1)] = t->slots[from];
    }
    free(t->slots);
    t->slots = slots;
    t->slot_count = slot_count;
    t->names = reallocate(t->names, slot_count / 2, sizeof(span));
}

size_t names_find(const name_table *t, span name) {
    return t->count ? (size_t)(uint32_t)*find_slot(t, name, hash_of(name)) - 1 : NAME_MISSING;
}

size_t names_add(name_table *t, span name) {
    if (t->count == t->slot_count / 2)
        grow(t);
    uint32_t hash = hash_of(name);
    uint64_t *slot = find_slot(t, name, hash);
    if (!*slot) {
        t->names[t->count++] = arena_copy(&t->text, name);
        *slot = (uint64_t)hash << 32 | t->count;
    }
    return (uint32_t)*slot - 1;
}

void names_clear(name_table *t) {
    /* Wiping a big, nearly empty table again and again would cost more than filling it. */
    if (t->slot_count > 64 + t->count * 8) {
        names_free(t);
    } else if (t->count) {
        memset(t->slots, 0, t->slot_count * sizeof *t->slots);
        t->count = 0;
        arena_reset(&t->text);
    }
}

void names_free(name_table *t) {
    free(t->names);
    free(t->slots);
    arena_free(&t->text);
    *t = (name_table){0};
}
