#include "base/arena.h"

#include "base/memory.h"

enum { PAGE_BYTES = 64 * KIB, ALIGNMENT = 16 };

struct arena_page {
    arena_page *next;
    size_t size;
};

void arena_add_page(arena *a, size_t size) {
    arena_page *page = a->spare;
    if (page && size < PAGE_BYTES) {
        a->spare = page->next;
    } else {
        size = MAX(size + 1, PAGE_BYTES);
        page = allocate(sizeof *page + size + 2 * (size_t)PADDING);
        page->size = size;
    }
    page->next = a->used;
    a->used = page;
    a->next = (uint8_t *)(page + 1) + PADDING;
    a->end = a->next + page->size;
}

span arena_copy(arena *a, span bytes) {
    uint8_t *to = arena_reserve(a, bytes.len);
    if (bytes.len)
        memcpy(to, bytes.ptr, bytes.len);
    return arena_commit(a, bytes.len);
}

void *arena_allocate(arena *a, size_t size) {
    uint8_t *start = arena_reserve(a, size + ALIGNMENT);
    size_t gap = -(uintptr_t)start % ALIGNMENT;
    arena_commit(a, gap + size);
    return memset(start + gap, 0, size);
}

void arena_reset(arena *a) {
    while (a->used) {
        arena_page *page = a->used;
        a->used = page->next;
        if (page->size > PAGE_BYTES) {
            free(page);
        } else {
            page->next = a->spare;
            a->spare = page;
        }
    }
    a->next = a->end = NULL;
}

void arena_free(arena *a) {
    arena_reset(a);
    while (a->spare) {
        arena_page *page = a->spare;
        a->spare = page->next;
        free(page);
    }
}

const char *arena_text(arena *a, span bytes) {
    uint8_t *text = arena_reserve(a, bytes.len + 1);
    if (bytes.len)
        memcpy(text, bytes.ptr, bytes.len);
    text[bytes.len] = 0;
    return (const char *)arena_commit(a, bytes.len + 1).ptr;
}
