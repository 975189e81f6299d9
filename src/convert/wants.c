#include "convert/wants.h"

#include "base/memory.h"

want *want_find(const want *parent, span key) {
    for (size_t i = 0; parent && i < parent->member_count; i++)
        if (span_equal(parent->members[i].key, key))
            return &parent->members[i];
    return NULL;
}

const want *want_match(const want *parent, span key) {
    const want *found = want_find(parent, key);
    for (size_t i = 0; parent && !found && i < parent->member_count; i++)
        if (span_equal_fold(parent->members[i].key, key))
            found = &parent->members[i];
    return found;
}

want *want_add(want *parent, want member) {
    want *added = PUSH(parent->members, parent->member_count);
    *added = member;
    return added;
}

want want_copy(const want *w) {
    want copy = *w;
    copy.members = NULL;
    copy.member_count = 0;
    for (size_t i = 0; i < w->member_count; i++)
        want_add(&copy, want_copy(&w->members[i]));
    return copy;
}

void want_free(want *w) {
    for (size_t i = 0; i < w->member_count; i++)
        want_free(&w->members[i]);
    free(w->members);
    *w = (want){0};
}

bool want_has_reading(const want *w, reading reads) {
    bool has = w->reads == reads;
    for (size_t i = 0; !has && i < w->member_count; i++)
        has = want_has_reading(&w->members[i], reads);
    return has;
}

guide want_guide(const want *root, bool for_survey, arena *memory) {
    guide g = {.key = root->key,
               .reads = root->reads,
               .is_partial = root->is_partial || (for_survey && root->lists_keys),
               .members = arena_allocate(memory, root->member_count * sizeof(guide))};
    for (const want *w = root->members; w < root->members + root->member_count; w++)
        if (!w->is_pin && !(for_survey && g.is_partial && w->type))
            g.members[g.member_count++] = want_guide(w, for_survey, memory);
    return g;
}
