/* gather.h: makes a column, of any type, from chosen slots of another. The result borrows from its
 * source, and is valid until the gatherer's next call. It is only for reading: its `capacity` is
 * its `count`. Each call takes time for the slots that it gives, however many the source has. */
#pragma once

#include "base/buf.h"
#include "column/batch.h"

typedef struct gatherer gatherer;
struct gatherer {
    column *to;
    gatherer *children; /* beside those of `to` */

    size_t present_room, present_used; /* `present` is zero after what is used */
    buf values, element_slots;
    buf ranks; /* for each slot of the source, how many values come before it; or empty */
    size_t next_slot, next_value; /* of gather_next */
};

/* Sets `*to` up for the results. It and `type` must outlive the gatherer. */
void gatherer_init(gatherer *g, column *to, const field *type);
void gatherer_free(gatherer *g);

/* Call it before the first use of each source. */
void gatherer_restart(gatherer *g);

/* Slot i of the result is `slots[i]` of the source. They may repeat, and come in any order. */
void gather_slots(gatherer *g, const column *from, const uint32_t *slots, size_t count);

/* The same for only the `present` of a struct: its fields are left to the caller. */
void gather_presence(gatherer *g, const column *from, const uint32_t *slots, size_t count);

/* Goes on through the source in order, and copies no scalar value. Slot i of the result takes the
 * source's next slot where `takes[i]` is 1, and is NULL where it is 0. With no `takes`, all do. */
void gather_next(gatherer *g, const column *from, const uint8_t *takes, size_t count);

/* About how many bytes each slot stands for. The part that is the same for all is returned, and the
 * rest is added to `weights`. */
size_t column_weigh(const column *c, size_t *weights);
