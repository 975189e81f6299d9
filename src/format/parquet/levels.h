/* levels.h: definition and repetition levels. They are worked out from the root down, for many
 * rows at once, so that the fields of a struct or list share the work done for it. */
#pragma once

#include "base/buf.h"
#include "base/isa.h"

/* A field has an entry for each of its slots, and for each list above it that is NULL or empty. */
typedef struct {
    size_t entries;
    const uint8_t *definition; /* padded; NULL when all are `uniform` */
    const uint8_t *repetition; /* padded; NULL when all are 0 */
    uint8_t uniform;
    uint8_t slot_level; /* entries defined at least this far have a slot */
} levels;

ISA_DECLARE(size_t, levels_count_present, const uint8_t *present, size_t slots);

/* Turns a parent's levels into those of an optional child, `count` of whose slots are present.
 * The result may borrow from `room`. */
ISA_DECLARE(void, levels_enter_field, levels *l, const uint8_t *present, size_t slots, size_t count,
            buf *room);

typedef struct {
    const uint32_t *ends; /* of the lists that are present; padded */
    size_t start;         /* of the first */
    size_t elements;
    uint8_t definition; /* of a list that is present but empty */
    uint8_t repetition; /* of an element after the first */
} list_shape;

/* Turns a list's levels into those of its repeated group. The result may borrow from `room`. */
ISA_DECLARE(void, levels_enter_list, levels *l, const list_shape *lists, buf *room);
