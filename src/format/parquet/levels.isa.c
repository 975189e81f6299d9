#include "format/parquet/levels.h"

#include "base/simd_bits.h"

size_t ISA(levels_count_present)(const uint8_t *present, size_t slots) {
    size_t count = 0;
    for (size_t i = 0; i < slots; i += 64)
        count += (size_t)__builtin_popcountll(equal64(present + i, 1) & first_bits(slots - i));
    return count;
}

void ISA(levels_enter_field)(levels *l, const uint8_t *present, size_t slots, size_t count,
                             buf *room) {
    size_t entries = l->entries;
    if (count == 0)
        return;
    if (count == entries) {
        /* Every entry reaches the field, so the parent's levels were uniform too. */
        l->uniform++;
        return;
    }
    uint8_t *out = buf_reserve(room, entries);
    const uint8_t *parent = l->definition ? l->definition : memset(out, l->uniform, entries);
    for (size_t i = 0; i < entries; i += 64) {
        uint64_t bits = equal64(present, 1);
        uint64_t have_slot =
            slots == entries ? UINT64_MAX : between64(parent + i, l->slot_level, UINT8_MAX);
        if (have_slot != UINT64_MAX)
            bits = bits_deposit(bits, have_slot);
        present += __builtin_popcountll(have_slot);
        add_bits64(out + i, parent + i, bits);
    }
    l->definition = out;
}

void ISA(levels_enter_list)(levels *l, const list_shape *lists, buf *room) {
    uint8_t empty = lists->definition;
    l->slot_level = empty + 1;
    if (lists->elements == 0)
        return;

    /* Start as if every entry were an element after the first, then put the others right. */
    size_t entries = l->entries, most = entries + lists->elements;
    uint8_t *definition = buf_reserve(room, 2 * most), *repetition = definition + most;
    memset(definition, empty + 1, most);
    memset(repetition, lists->repetition, most);
    const uint8_t *outer_definition = l->definition, *outer_repetition = l->repetition;
    const uint32_t *end = lists->ends;
    size_t at = 0, start = lists->start;
    for (size_t i = 0; i < entries; i++) {
        uint8_t level = outer_definition ? outer_definition[i] : empty;
        size_t is_list = level == empty, len = (*end - start) & -is_list;
        end += is_list;
        start += len;
        definition[at] = level + (len != 0);
        repetition[at] = outer_repetition ? outer_repetition[i] : 0;
        at += len + (len == 0);
    }
    l->entries = at;
    l->repetition = repetition;
    l->definition = at == lists->elements ? NULL : definition;
    l->uniform = empty + 1;
}
