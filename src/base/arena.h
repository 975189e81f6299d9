/* arena.h: many small allocations that never move and are released together. A zeroed arena is
 * empty. What it returns is padded (see span.h). */
#pragma once

#include "base/span.h"

typedef struct arena_page arena_page;
typedef struct {
    uint8_t *next, *end;
    arena_page *used, *spare;
} arena;

void arena_add_page(arena *a, size_t size);

/* Room for up to `size` unaligned bytes. They are kept only if arena_commit follows. */
static inline uint8_t *arena_reserve(arena *a, size_t size) {
    if (UNLIKELY((size_t)(a->end - a->next) <= size))
        arena_add_page(a, size);
    return a->next;
}

/* Keeps the first `size` bytes of the last reservation. */
static inline span arena_commit(arena *a, size_t size) {
    a->next += size;
    return (span){a->next - size, size};
}

span arena_copy(arena *a, span bytes);

/* A copy with a NUL after it. */
const char *arena_text(arena *a, span bytes);

/* Zeroed, and aligned for any type. */
void *arena_allocate(arena *a, size_t size);

/* Forgets the allocations, and keeps the ordinary pages for the next ones. */
void arena_reset(arena *a);
void arena_free(arena *a);
