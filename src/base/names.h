/* names.h: numbers byte strings 0, 1, 2, ... in the order they are first added. Callers keep
 * their own array beside it. A zeroed table is empty. */
#pragma once

#include "base/arena.h"

typedef struct {
    span *names; /* by number; copies, and padded */
    size_t count;
    uint64_t *slots;
    size_t slot_count;
    arena text;
} name_table;

#define NAME_MISSING SIZE_MAX

/* The name's number, or NAME_MISSING. */
size_t names_find(const name_table *t, span name);

/* The name's number. It equals the earlier `count` when the name is new. */
size_t names_add(name_table *t, span name);

void names_clear(name_table *t);
void names_free(name_table *t);
