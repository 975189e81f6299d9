/* guide.h: which parts of the records are wanted, and how they are read. The parser and the survey
 * follow the same kind of tree, so reshaping costs no pass of its own.
 *
 * A node stands for a field, and its members for fields inside it. Arrays are seen through: the
 * members of an array's node are those of its elements. Keys match as they match columns, ignoring
 * ASCII case but preferring an exact match. A field with no node is read as it is, and whole. */
#pragma once

#include "base/span.h"

typedef enum {
    READ_AS_IS,
    READ_ELEMENTS,  /* always an array; a value of another kind is a stray */
    READ_PAIRS,     /* a struct, filled from an array of keys and values: see pairs.h */
    READ_POSITIONS, /* a struct, filled from an array: its keys are "0", "1", ...; always partial */
} reading;

typedef struct guide guide;
struct guide {
    span key; /* padded */
    reading reads;
    /* Only the members are wanted. All else is checked and passed over: other keys, and a value or
     * element that is of the wrong kind to have members. The field is always a struct (with
     * READ_ELEMENTS, an array of them), and one that would have no fields is left out. */
    bool is_partial;
    guide *members;
    size_t member_count;
};

/* NULL if `parent` is, or has no such member. */
static inline const guide *guide_member(const guide *parent, span key) {
    const guide *found = NULL;
    for (size_t i = 0; parent && i < parent->member_count; i++) {
        if (span_equal(parent->members[i].key, key))
            return &parent->members[i];
        if (!found && span_equal_fold(parent->members[i].key, key))
            found = &parent->members[i];
    }
    return found;
}

/* The member of a READ_POSITIONS node for that element, or NULL. */
static inline const guide *guide_position(const guide *parent, size_t index) {
    for (size_t i = 0; i < parent->member_count; i++) {
        span key = parent->members[i].key;
        size_t position = 0;
        for (size_t j = 0; j < key.len && position <= index; j++)
            position = position * 10 + (size_t)(key.ptr[j] - '0');
        if (position == index)
            return &parent->members[i];
    }
    return NULL;
}

/* Whether the node says anything about the keys inside its field. */
static inline bool guide_looks_inside(const guide *how) {
    return how && (how->member_count || how->is_partial || how->reads >= READ_PAIRS);
}

/* The node, or NULL if its field is read just as one without a node is. */
static inline const guide *guide_if_needed(const guide *how) {
    return guide_looks_inside(how) || (how && how->reads == READ_ELEMENTS) ? how : NULL;
}
